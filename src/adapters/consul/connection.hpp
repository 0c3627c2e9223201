#pragma once

#include <string>

#include "base/time.hpp"
#include "consul/api.hpp"
#include "net/async_http.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"

namespace berth::consul {

// How to reach the local Consul agent.
struct Connection {
  std::string address = "127.0.0.1:8500";  // Also with http:// or https://, or unix:///path.
  bool ssl = false;
  net::TlsOptions tls;
  Credentials credentials;
  Duration timeout = 5s;
};

// These read the certificates, and send nothing yet.
Result<net::AsyncHttpClient> http_client_for(net::EventLoop& loop, const Connection& connection);
Result<Api> connect(net::EventLoop& loop, const Connection& connection);

}  // namespace berth::consul
