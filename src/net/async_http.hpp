#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/base_url.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"
#include "net/tls.hpp"
#include "runtime/exchange.hpp"

namespace berth::net {

struct CallLimits {
  Duration connect_time = 10s;
  // From the start until the status and headers have come.
  Duration head_time = Duration::max();
  // The longest wait for the next byte. Time that the caller keeps us waiting is not counted.
  Duration silence_time = Duration::max();
  Duration total_time = Duration::max();
  // For a body that is gathered, not streamed.
  size_t body_bytes = size_t{16} << 20;
};

// None runs inside a call to the client. The HttpCall may be destroyed from inside any.
// Only `ended` is required.
struct HttpCallbacks {
  // The answer is a success (2xx, or 101 to an upgrade), and its body follows. `head.body` is empty.
  std::function<void(const Response& head)> began;
  // One piece at a time: the next comes only after `more` is called, at once or later.
  std::function<void(std::string piece, std::function<void()> more)> piece;
  // Once, and last. A success has no body here, as that came in pieces. Any other status comes only
  // here, with its whole body.
  std::function<void(Result<Response>)> ended;
};

// What the caller sends after the Request.
enum class HttpSends : uint8_t {
  nothing,
  // The rest of the body, in chunks.
  body,
  // Plain bytes, once a success has come. From then on the connection is no longer HTTP either way:
  // the pieces are what the server sends until it closes. Put an `upgrade` header in the request.
  bytes,
};

// One exchange under way. Usable at once. Destroying it closes the connection and ends the callbacks.
class HttpCall {
 public:
  virtual ~HttpCall() = default;

  // One piece at a time: `more` runs, later, when the next may be written. What the server no longer
  // takes is dropped.
  virtual void write(std::string piece, std::function<void()> more) = 0;
  // After what has been written: ends the body, or closes our half of the connection.
  virtual void finish_sending() = 0;
};

// An HTTP/1.1 client on the event loop. Each exchange has a connection of its own and may outlive the
// client, which is cheap to copy. It follows no redirect, repeats nothing and never uses a proxy.
//
// Any status is a Response, with header names in lower case. An Error means that no whole answer came.
// Its kind is `unavailable` if the server could not be reached, broke off or ran out of time.
class AsyncHttpClient {
 public:
  // `address` is http[s]://[user:password@]host[:port][/prefix], unix:///path, tcp://host:port or
  // host:port. The last two speak TLS if `tls` is given. Its files are read now.
  static Result<AsyncHttpClient> create(EventLoop& loop, std::string_view address,
                                        const std::optional<TlsOptions>& tls = {});

  // To host:port, with certificates that are already loaded, or in plain text if `tls` is null.
  static Result<AsyncHttpClient> reach(EventLoop& loop, std::string_view location,
                                       std::shared_ptr<const TlsClient> tls);

  // Gathers the answer. `done` runs once, later, unless the subscription ends first.
  Subscription send(Request request, const CallLimits& limits,
                    std::function<void(Result<Response>)> done) const;

  [[nodiscard]] std::unique_ptr<HttpCall> open(Request request, const CallLimits& limits,
                                               HttpCallbacks callbacks,
                                               HttpSends sends = HttpSends::nothing) const;

  // Empty unless the server is reached by a Unix socket.
  const std::string& socket_path() const { return url_.socket_path; }
  // Makes a server on TCP reachable by one, for programs that speak neither that nor TLS.
  Result<std::unique_ptr<Listener>> relay_from(const std::string& socket_path) const;

  // For messages, so without the credentials.
  std::string address() const;

 private:
  AsyncHttpClient(EventLoop& loop, BaseUrl url, std::shared_ptr<const TlsClient> tls);

  EventLoop* loop_;
  BaseUrl url_;
  std::shared_ptr<const TlsClient> tls_;
};

}  // namespace berth::net
