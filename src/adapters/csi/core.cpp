#include "csi_grpc/core.hpp"

#include <mutex>
#include <utility>

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc_posix.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <pthread.h>

#include "base/assert.hpp"

namespace berth::csi_grpc {
namespace {

grpc_completion_queue* new_queue() {
  static std::once_flag started;
  std::call_once(started, [] {
    // With GRPC_TRACE set, gRPC would print requests with their secrets.
    gpr_set_log_function([](gpr_log_func_args*) {});
    grpc_init();
    // While one channel lives, gRPC keeps its threads. Otherwise each call would start and end them.
    [[gnu::used]] static grpc_channel* const anchor =
        grpc_lame_client_channel_create("anchor", GRPC_STATUS_UNAVAILABLE, "never called");
  });
  return grpc_completion_queue_create_for_next(nullptr);
}

}  // namespace

grpc_arg setting(const char* key, int value) {
  return {GRPC_ARG_INTEGER, const_cast<char*>(key), {.integer = value}};
}

grpc_arg setting(const char* key, const char* value) {
  return {GRPC_ARG_STRING, const_cast<char*>(key), {.string = const_cast<char*>(value)}};
}

Channel open_channel(Descriptor socket, std::vector<grpc_arg> settings) {
  settings.push_back(setting(GRPC_ARG_HTTP2_BDP_PROBE, 0));
  settings.push_back(setting(GRPC_ARG_ENABLE_CHANNELZ, 0));
  const grpc_channel_args arguments{settings.size(), settings.data()};
  grpc_channel_credentials* plain = grpc_insecure_credentials_create();
  Channel channel(grpc_channel_create_from_fd("localhost", socket.release(), plain, &arguments));
  grpc_channel_credentials_release(plain);
  return channel;
}

Buffer buffer_of(std::string_view bytes) {
  grpc_slice slice = grpc_slice_from_copied_buffer(bytes.data(), bytes.size());
  Buffer buffer(grpc_raw_byte_buffer_create(&slice, 1));
  grpc_slice_unref(slice);
  return buffer;
}

std::string bytes_of(grpc_byte_buffer& buffer) {
  grpc_byte_buffer_reader reader;
  grpc_byte_buffer_reader_init(&reader, &buffer);
  std::string bytes;
  for (grpc_slice* slice = nullptr; grpc_byte_buffer_reader_peek(&reader, &slice) != 0;)
    bytes += view_of(*slice);
  grpc_byte_buffer_reader_destroy(&reader);
  return bytes;
}

std::string_view view_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

Completions::Completions(Executor& executor)
    : executor_(executor), queue_(new_queue()), thread_([this] { relay(); }) {}

Completions::~Completions() {
  grpc_completion_queue_shutdown(queue_);
  thread_.join();
  grpc_completion_queue_destroy(queue_);
}

void* Completions::tag(Callback callback) {
  return new Callback(lifetime_.guard(std::move(callback)));
}

void Completions::start(grpc_call& call, std::span<const grpc_op> operations, Callback callback) {
  const grpc_call_error error =
      grpc_call_start_batch(&call, operations.data(), operations.size(), tag(std::move(callback)), nullptr);
  BERTH_ASSERT(error == GRPC_CALL_OK);
}

void Completions::relay() {
  pthread_setname_np(pthread_self(), "berth-csi");
  while (true) {
    const grpc_event event = grpc_completion_queue_next(queue_, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
    if (event.type == GRPC_QUEUE_SHUTDOWN) return;
    if (event.type != GRPC_OP_COMPLETE) continue;
    // Moved, so that what the callback holds is also destroyed on the executor's thread.
    std::shared_ptr<Callback> callback(static_cast<Callback*>(event.tag));
    executor_.post(
        [callback = std::move(callback), succeeded = event.success != 0] { (*callback)(succeeded); });
  }
}

}  // namespace berth::csi_grpc
