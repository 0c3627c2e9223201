#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/address.hpp"
#include "net/tls.hpp"

namespace berth::etcd {

// Where one member's client API is.
struct Endpoint {
  std::string socket_path;  // Or else the next two.
  net::HostPort server;
  // Asked for each connection. Empty for plain text.
  std::function<Result<std::shared_ptr<const net::TlsClient>>()> tls;
};

// A member that Berth runs listens on sockets in its directory. etcd wants a port in their names.
inline constexpr const char* client_socket = "client:0";

inline std::string peer_socket(const std::string& server_id) {
  return server_id + ":0";
}

inline std::string socket_url(const std::string& socket) {
  return "unix://" + socket;
}

}  // namespace berth::etcd
