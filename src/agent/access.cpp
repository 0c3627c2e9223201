#include "agent/access.hpp"

#include <charconv>
#include <fstream>

#include "agent/audit_file.hpp"
#include "api/access/client_authority.hpp"
#include "api/access/gate.hpp"
#include "server/access/tokens.hpp"

namespace berth::agent {

server::AclSettings acl_settings(const config::AgentConfig& config) {
  const config::Acl& acl = config.acl;
  server::AclSettings settings{.enabled = acl.enabled};
  if (acl.token_min_expiration_ttl > 0s) settings.min_token_life = acl.token_min_expiration_ttl;
  if (acl.token_max_expiration_ttl > 0s) settings.max_token_life = acl.token_max_expiration_ttl;
  settings.read_bootstrap_reset =
      [path = fmt::format("{}/{}", config.server.data_dir, server::bootstrap_reset_file)] {
        std::string index;
        std::ifstream(path) >> index;
        return index;
      };
  return settings;
}

Result<std::shared_ptr<api::Audit>> open_audit(const Surroundings& around) {
  const config::AgentConfig& config = around.plan.config();
  if (!config.audit.enabled.value_or(false)) return std::shared_ptr<api::Audit>();
  const config::AuditSink sink =
      config.audit.sink.empty() ? config::AuditSink() : config.audit.sink.begin()->second;
  AuditFile::Options options{.path = sink.path.empty() ? config.data_dir + "/audit/audit.log" : sink.path,
                             .rotate_bytes = sink.rotate_bytes,
                             .most_archives = sink.rotate_max_files};
  std::from_chars(sink.mode.data(), sink.mode.data() + sink.mode.size(), options.mode, 8);
  if (sink.rotate_duration > 0s) options.rotate_after = sink.rotate_duration;
  const auto file = std::make_shared<AuditFile>(std::move(options));
  if (Status opened = file->open(around.loop.wall_time()); !opened) return opened.error();

  api::AuditSettings settings{.is_enforced = sink.delivery_guarantee != "best-effort",
                              .agent_address = to_string(around.plan.addresses.advertised_http),
                              .write = [file, &loop = around.loop](const std::string& line) {
                                return file->append(line, loop.wall_time());
                              }};
  for (const auto& [name, filter] : config.audit.filter) {
    settings.filters.push_back({filter.endpoints, filter.stages, filter.operations});
  }
  return std::make_shared<api::Audit>(around.loop, around.random, std::move(settings));
}

api::Gate client_gate(const Surroundings& around, client::Client& client, std::shared_ptr<api::Audit> audit) {
  const config::Acl& acl = around.plan.config().acl;
  api::ClientAuthoritySetup setup{
      .server = std::bind_front(&client::Client::forward, &client),
      // A client whose own file lacks the setting must not be a way around its servers' ACLs.
      .is_enforcing = [&client, enabled = acl.enabled] { return enabled || client.cluster_has_acls(); },
      .find_allocation =
          [&client](const std::string& id) {
            const std::optional<client::LocalAllocation> local = client.find(id);
            return local ? local->allocation : nullptr;
          }};
  // One answer holds a token with its roles and policies, so the shortest of the three counts.
  Duration shortest = Duration::max();
  for (const Duration ttl : {acl.token_ttl, acl.policy_ttl, acl.role_ttl}) {
    shortest = std::min(shortest, ttl > 0s ? ttl : setup.token_ttl);
  }
  setup.token_ttl = shortest;
  return api::make_gate(api::client_authority(around.loop, std::move(setup)), std::move(audit));
}

}  // namespace berth::agent
