#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/offered_service.hpp"
#include "net/address.hpp"

// The services by which an agent shows itself in Consul.
namespace berth::consul {

// In the meta of each, so that a client picks the servers of its own region.
inline constexpr const char* region_key = "berth-region";

struct Advertisement {
  struct Port {
    net::HostPort advertised;
    net::HostPort checked;
    std::string check_name;
  };
  struct Role {
    std::string service_name;
    Port http;
    std::optional<Port> rpc;
    int failures_before_warning = 0;
    int failures_before_critical = 0;
    std::optional<Port> serf;
  };

  std::string region;
  std::vector<std::string> tags;
  std::optional<Role> server;
  std::optional<Role> client;
  bool uses_https = false;
  bool needs_client_certificate = false;
};

std::vector<client::OfferedService> services_of(const Advertisement& advertisement);

}  // namespace berth::consul
