#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/sockets.hpp"
#include "runtime/descriptor.hpp"

namespace berth::net {

// A connection whose every call waits, but no later than its deadline.
class BlockingSocket {
 public:
  // Tries the addresses in turn, sharing the time between them.
  static Result<BlockingSocket> connect(std::span<const SocketAddress> addresses, Instant deadline);

  // The number of bytes sent, which is 0 if the peer has begun to answer instead of listening.
  Result<size_t> write_some(std::string_view first, std::string_view second, Instant deadline);
  // Appends to `input`. False at the end of the stream.
  Result<bool> read_some(std::string& input, Instant deadline);

  // False if the peer has closed it, or has sent what nobody asked for.
  bool is_quiet() const;

 private:
  explicit BlockingSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace berth::net
