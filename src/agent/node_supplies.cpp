#include "agent/node_supplies.hpp"

#include <utility>

#include "agent/supply_settings.hpp"
#include "agent/task_sockets.hpp"
#include "api/task_api.hpp"
#include "host/machine.hpp"
#include "host/task_files.hpp"
#include "model/vault_rules.hpp"

namespace berth::agent {

Status NodeSupplies::open(const Surroundings& around, Handler api, Node& node,
                          client::Dependencies& dependencies) {
  files_ = host::make_task_files(dependencies.directories, around.plan.config().client.state_dir + "/wallets",
                                 around.loop);
  sockets_ = make_task_sockets(around.loop, api::task_api(around.loop, std::move(api)));
  dependencies.task_files = files_.get();
  dependencies.to_release.push_back(files_.get());
  dependencies.task_sockets = sockets_.get();
  dependencies.list_interfaces = host::list_interfaces;
  node.attributes[templates_attribute] = "true";

  const std::optional<vault::Connection> connection = vault_connection(around.plan);
  if (!connection) return {};
  Result<vault::Transport> transport = vault::connect(around.loop, *connection);
  if (!transport) return transport.error();
  dependencies.vault = &vault_.emplace(around.loop, *std::move(transport), *connection);
  vault_attributes_.recall(around.plan.config().client.state_dir + "/vault.json", node);
  return {};
}

void NodeSupplies::report_to(client::Client& client, const Surroundings& around) {
  if (!vault_) return;
  vault_presence_.emplace(around.loop, *vault_, [this, &client](StringMap found) {
    // A sealed Vault does not name its cluster.
    found.insert(vault_attributes_.known().begin(), vault_attributes_.known().end());
    vault_attributes_.replace(client, found);
  });
}

}  // namespace berth::agent
