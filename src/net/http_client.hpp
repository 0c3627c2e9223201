#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/exchange.hpp"

namespace berth::net {

struct TlsOptions;

struct HttpClientOptions {
  Duration connect_time = 10s;
  // The longest wait for the next byte. The default outlasts any blocking query.
  Duration silence_time = 11min;
  // For one exchange as a whole.
  Duration total_time = Duration::max();
  // For a body that is gathered, not streamed.
  size_t body_bytes = size_t{4} << 30;
};

// Blocks, so it is for the command line and for offloaded work. One thread at a time.
// It keeps its connection between requests, follows no redirect and never uses a proxy.
//
// Any status is a Response, with header names in lower case. An Error means that no whole reply
// came; its kind is `unavailable` if the server could not be reached or broke off.
class HttpClient {
 public:
  // Returns false to stop reading, which is no error.
  using Sink = std::function<bool(std::string_view piece)>;

  // `address` is http[s]://[user:password@]host[:port][/prefix], host:port or unix:///path.
  // Nothing is connected until the first request. The files of `tls` are read now, and only for https://.
  static Result<HttpClient> create(std::string_view address, HttpClientOptions options = {});
  static Result<HttpClient> create(std::string_view address, HttpClientOptions options,
                                   const TlsOptions& tls);

  HttpClient(HttpClient&& other) noexcept;
  HttpClient& operator=(HttpClient&& other) noexcept;
  ~HttpClient();

  Result<Response> send(const Request& request);

  // Passes the body of a 2xx reply to `sink` as it arrives. Any other body is left in the Response.
  Result<Response> stream(const Request& request, const Sink& sink);

 private:
  class Session;
  explicit HttpClient(std::unique_ptr<Session> session);

  std::unique_ptr<Session> session_;
};

}  // namespace berth::net
