#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "docker/options.hpp"
#include "net/async_http.hpp"
#include "runtime/exchange.hpp"
#include "runtime/lifetime.hpp"

namespace berth::docker {

// Where an engine listens.
struct Endpoint {
  std::string address;  // "unix:///path" or "tcp://host:port".
  TlsFiles tls;
  bool verify = true;
};

// That of the options, or else of the variables that the engine's own command line reads, or else the
// engine's usual socket. `variable` gives "" for one that is not set.
Endpoint choose_endpoint(const Options& options, bool is_root,
                         const std::function<std::string(const char*)>& variable);

// The oldest version from 1.41 on that an engine speaks, so that all engines behave most alike.
Result<std::string> negotiate_version(std::string_view oldest_of_engine, std::string_view newest_of_engine);

// What an answer other than a success says, as an Error whose kind follows the status.
Error engine_error(const Response& response);

struct EngineIdentity {
  std::string version;  // Of the program, as in "20.10.24".
  bool is_podman = false;
};

// Docker's Engine API, which Podman speaks too. A target is as in "/images/json", without a version.
//
// Only a success (2xx, 304, or 101 to an upgrade) is a Response. The kind of an Error is `unavailable`
// exactly if no whole answer came, so the call may or may not have taken effect. Otherwise it is `invalid`
// (400), `forbidden` (401, 403), `not_found`, `conflict` or `internal`, and has the engine's message.
class Engine {
 public:
  using Done = std::function<void(Result<Response>)>;

  // Nothing is connected yet. The loop must outlive it.
  static Result<std::unique_ptr<Engine>> create(net::EventLoop& loop, const Options& options);

  // Also settles the version that later calls use. Until then they use the engine's newest.
  Subscription identify(std::function<void(Result<EngineIdentity>)> done);

  // Gathers the answer, within the options' request_timeout. A body is JSON unless a header says otherwise.
  Subscription call(Request request, Done done) const;
  Subscription call(Request request, Duration time_limit, Done done) const;

  // As AsyncHttpClient::open(), but `ended` gets a refusal as an Error.
  [[nodiscard]] std::unique_ptr<net::HttpCall> open(Request request, const net::CallLimits& limits,
                                                    net::HttpCallbacks callbacks,
                                                    net::HttpSends sends = net::HttpSends::nothing) const;

  const Endpoint& endpoint() const { return endpoint_; }
  const net::AsyncHttpClient& client() const { return client_; }

 private:
  Engine(Endpoint endpoint, net::AsyncHttpClient client, Duration request_timeout);

  Request prepared(Request request) const;

  Endpoint endpoint_;
  net::AsyncHttpClient client_;
  Duration request_timeout_;
  std::string version_prefix_;
};

}  // namespace berth::docker
