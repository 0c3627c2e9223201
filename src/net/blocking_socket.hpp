#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/sockets.hpp"
#include "net/tls.hpp"
#include "runtime/descriptor.hpp"

namespace berth::net {

// A connection whose every call waits, but no later than its deadline.
class BlockingSocket {
 public:
  // Tries the addresses in turn, sharing the time between them.
  static Result<BlockingSocket> connect(std::span<const SocketAddress> addresses, Instant deadline);

  // Speaks TLS from here on. A refusal by either side is of kind `forbidden`, since a retry would not help.
  // The process must not die of SIGPIPE.
  Status secure(const TlsClient& client, const std::string& host, Instant deadline);

  // The number of bytes sent, which is 0 if the peer has begun to answer instead of listening.
  Result<size_t> write_some(std::string_view first, std::string_view second, Instant deadline);
  // Appends to `input`. False at the end of the stream.
  Result<bool> read_some(std::string& input, Instant deadline);

  // False if the peer has closed it, or has sent what nobody asked for.
  bool is_quiet() const;

 private:
  explicit BlockingSocket(Descriptor socket) : socket_(std::move(socket)) {}

  // Repeats a call of OpenSSL's until it no longer waits for the socket. Gives SSL_get_error()'s verdict.
  Result<int> persist(const std::function<int()>& call, Instant deadline);
  Result<size_t> write_securely(std::string_view bytes, Instant deadline);
  Result<bool> read_securely(std::span<char> buffer, std::string& input, Instant deadline);

  Descriptor socket_;
  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace berth::net
