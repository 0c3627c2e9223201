#pragma once

#include <optional>

#include "api/agent_routes.hpp"
#include "artifacts/settings.hpp"
#include "client/settings.hpp"
#include "config/addresses.hpp"
#include "config/load.hpp"
#include "drivers/raw_exec.hpp"
#include "host/fingerprint.hpp"
#include "model/drain_request.hpp"
#include "model/node.hpp"
#include "server/settings.hpp"

// From the configuration to each part's own settings. All are pure.
namespace berth::agent {

// Everything that an agent is told.
struct Plan {
  config::Loaded loaded;
  config::ResolvedAddresses addresses;

  const config::AgentConfig& config() const { return loaded.config; }
};

// Fills in the name and the directories that were left to their defaults.
void complete(config::AgentConfig& config, const std::string& host_name, const std::string& data_dir);

server::Settings server_settings(const Plan& plan);
client::Settings client_settings(const Plan& plan);
// Nothing unless the agent is a client with a drain_on_shutdown block.
std::optional<DrainSpec> shutdown_drain(const Plan& plan);
// By the client's driver allowlist and denylist.
bool permits_driver(const Plan& plan, const std::string& driver);
drivers::RawExecOptions raw_exec_options(const Plan& plan);
artifacts::Settings artifact_settings(const Plan& plan);
host::FingerprintOptions fingerprint_options(const Plan& plan);

// Without what only fingerprints can tell.
Node configured_node(const Plan& plan);
// Without its roles.
api::AgentInfo agent_info(const Plan& plan);

}  // namespace berth::agent
