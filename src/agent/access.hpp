#pragma once

#include <memory>

#include "agent/surroundings.hpp"
#include "api/access/audit.hpp"
#include "api/router.hpp"
#include "client/client.hpp"
#include "server/settings.hpp"

// ACLs and the audit log, as the configuration asks for them.
namespace berth::agent {

server::AclSettings acl_settings(const config::AgentConfig& config);

// Null if it is off.
Result<std::shared_ptr<api::Audit>> open_audit(const Surroundings& around);

// For an agent that is no server.
api::Gate client_gate(const Surroundings& around, client::Client& client, std::shared_ptr<api::Audit> audit);

}  // namespace berth::agent
