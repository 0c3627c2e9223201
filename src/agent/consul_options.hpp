#pragma once

#include <optional>

#include "agent/settings.hpp"
#include "consul/advertisement.hpp"
#include "consul/connection.hpp"
#include "consul/server_search.hpp"

namespace berth::agent {

// What the consul block and the CONSUL_* variables come to.
struct ConsulOptions {
  consul::Connection connection;
  std::string token_file;  // To be read if there is no token.

  bool serves_tasks = false;
  std::optional<consul::Advertisement> advertisement;
  std::optional<consul::ServerSearch::Options> search;
  std::optional<consul::ServerSearch::Options> peer_search;

  bool is_used() const { return serves_tasks || advertisement || search || peer_search; }
};

// What the file says wins over the environment.
Result<ConsulOptions> consul_options(const Plan& plan, const StringMap& environment);

}  // namespace berth::agent
