#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <grpc/grpc.h>

#include "runtime/descriptor.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"

// gRPC's C core, as both ends of a socket need it.
namespace berth::csi_grpc {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};

using Channel = std::unique_ptr<grpc_channel, Releaser<grpc_channel_destroy>>;
using CallHandle = std::unique_ptr<grpc_call, Releaser<grpc_call_unref>>;
using Buffer = std::unique_ptr<grpc_byte_buffer, Releaser<grpc_byte_buffer_destroy>>;

grpc_arg setting(const char* key, int value);
grpc_arg setting(const char* key, const char* value);  // It borrows the text.

// On a socket that is connected already. It sends no pings to measure the connection.
Channel open_channel(Descriptor socket, std::vector<grpc_arg> settings);

Buffer buffer_of(std::string_view bytes);
std::string bytes_of(grpc_byte_buffer& buffer);
std::string_view view_of(const grpc_slice& slice);

// Runs the ends of gRPC's operations on the executor. The first one made starts gRPC and its threads.
class Completions {
 public:
  using Callback = std::function<void(bool succeeded)>;

  explicit Completions(Executor& executor);
  // Waits for the operations that have begun, so cancel them first. Their callbacks do not run.
  ~Completions();

  grpc_completion_queue* queue() const { return queue_; }

  // For one operation on queue(). What `callback` holds lives until the operation has ended.
  void* tag(Callback callback);
  void start(grpc_call& call, std::span<const grpc_op> operations, Callback callback);

 private:
  void relay();

  Executor& executor_;
  grpc_completion_queue* queue_;
  Lifetime lifetime_;
  std::thread thread_;
};

}  // namespace berth::csi_grpc
