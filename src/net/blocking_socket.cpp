#include "net/blocking_socket.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/uio.h>

#include "net/tls_errors.hpp"

namespace berth::net {
namespace {

constexpr size_t read_bytes = size_t{64} << 10;

Error broken(int code) {
  return {ErrorKind::unavailable, errno_text(code)};
}

// The events that occurred.
Result<int> wait_for(const Descriptor& socket, short events, Instant deadline) {
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= 0ms) return Error{ErrorKind::unavailable, "timed out"};
    pollfd watched{.fd = socket.get(), .events = events};
    const int ready = poll(&watched, 1, static_cast<int>(std::min<int64_t>(left.count(), INT_MAX)));
    if (ready > 0) return watched.revents;
    if (ready < 0 && errno != EINTR) return broken(errno);
  }
}

Result<Descriptor> connect_to(const SocketAddress& address, Instant deadline) {
  Result<Descriptor> socket = open_socket(address.family());
  if (!socket || ::connect(socket->get(), address.get(), address.length) == 0) return socket;
  if (errno != EINPROGRESS) return broken(errno);
  if (const auto ready = wait_for(*socket, POLLOUT, deadline); !ready) return ready.error();

  int code = 0;
  socklen_t size = sizeof code;
  getsockopt(socket->get(), SOL_SOCKET, SO_ERROR, &code, &size);
  if (code != 0) return broken(code);
  return socket;
}

// For a call that ended with `verdict`, just now.
ErrorKind kind_of_tls_failure(int verdict) {
  const bool was_cut = ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
  return verdict == SSL_ERROR_SSL && !was_cut ? ErrorKind::forbidden : ErrorKind::unavailable;
}

iovec to_iovec(std::string_view bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size()};
}

}  // namespace

Result<BlockingSocket> BlockingSocket::connect(std::span<const SocketAddress> addresses, Instant deadline) {
  while (true) {
    const Instant now = std::chrono::steady_clock::now();
    auto socket = connect_to(addresses.front(), now + (deadline - now) / std::ssize(addresses));
    if (socket) return BlockingSocket(std::move(*socket));
    addresses = addresses.subspan(1);
    if (addresses.empty()) return socket.error();
  }
}

Result<int> BlockingSocket::persist(const std::function<int()>& call, Instant deadline) {
  while (true) {
    ERR_clear_error();
    const int verdict = SSL_get_error(ssl_.get(), call());
    if (verdict != SSL_ERROR_WANT_READ && verdict != SSL_ERROR_WANT_WRITE) return verdict;
    const Result<int> ready = wait_for(socket_, verdict == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
    if (!ready) return ready;
  }
}

Status BlockingSocket::secure(const TlsClient& client, const std::string& host, Instant deadline) {
  Result<std::shared_ptr<SSL>> ssl = client.prepare(host);
  if (!ssl) return ssl.error();
  ssl_ = std::move(*ssl);
  SSL_set_fd(ssl_.get(), socket_.get());
  const Result<int> verdict = persist([this] { return SSL_do_handshake(ssl_.get()); }, deadline);
  if (!verdict) return verdict.error().within("the TLS handshake failed");
  if (*verdict == SSL_ERROR_NONE) return {};
  const ErrorKind kind = kind_of_tls_failure(*verdict);
  return Error{kind, handshake_error(ssl_.get(), take_error()).message};
}

// A failure counts as an early answer, since the next read tells more: the reply, or the peer's alert.
Result<size_t> BlockingSocket::write_securely(std::string_view bytes, Instant deadline) {
  size_t sent = 0;
  const Result<int> verdict = persist(
      [&] { return SSL_write_ex(ssl_.get(), bytes.data(), std::min(bytes.size(), read_bytes), &sent); },
      deadline);
  if (!verdict) return verdict.error();
  return *verdict == SSL_ERROR_NONE ? sent : 0;
}

Result<bool> BlockingSocket::read_securely(std::span<char> buffer, std::string& input, Instant deadline) {
  size_t got = 0;
  const Result<int> verdict =
      persist([&] { return SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &got); }, deadline);
  if (!verdict) return verdict.error();
  if (*verdict != SSL_ERROR_NONE && *verdict != SSL_ERROR_ZERO_RETURN) {
    const ErrorKind kind = kind_of_tls_failure(*verdict);
    return Error{kind, words_of(take_error())};
  }
  input.append(buffer.data(), got);
  return got > 0;
}

Result<size_t> BlockingSocket::write_some(std::string_view first, std::string_view second, Instant deadline) {
  if (ssl_) return write_securely(first.empty() ? second : first, deadline);
  std::array pieces{to_iovec(first), to_iovec(second)};
  const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  while (true) {
    const Result<int> events = wait_for(socket_, POLLIN | POLLOUT, deadline);
    if (!events) return events.error();
    if ((*events & POLLIN) != 0) return size_t{0};
    const ssize_t sent = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    if (sent >= 0) return static_cast<size_t>(sent);
    if (errno == EPIPE || errno == ECONNRESET) return size_t{0};
    if (errno != EAGAIN && errno != EINTR) return broken(errno);
  }
}

Result<bool> BlockingSocket::read_some(std::string& input, Instant deadline) {
  // Left uninitialised, so that a short reply touches one page of it.
  std::array<char, read_bytes> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if (ssl_) return read_securely(buffer, input, deadline);
  while (true) {
    if (const auto ready = wait_for(socket_, POLLIN, deadline); !ready) return ready.error();
    const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (got >= 0) {
      input.append(buffer.data(), static_cast<size_t>(got));
      return got > 0;
    }
    if (errno != EAGAIN && errno != EINTR) return broken(errno);
  }
}

bool BlockingSocket::is_quiet() const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN};
  return poll(&watched, 1, 0) == 0;
}

}  // namespace berth::net
