#pragma once

#include <memory>
#include <optional>

#include "agent/remembered_attributes.hpp"
#include "agent/surroundings.hpp"
#include "client/client.hpp"
#include "client/task_files.hpp"
#include "client/task_sockets.hpp"
#include "vault/presence.hpp"

namespace berth::agent {

// What a client needs to give its tasks templates, tokens and the task API.
class NodeSupplies {
 public:
  // `api` is the agent's whole API.
  Status open(const Surroundings& around, Handler api, Node& node, client::Dependencies& dependencies);
  void report_to(client::Client& client, const Surroundings& around);

 private:
  std::unique_ptr<client::TaskFiles> files_;
  std::unique_ptr<client::TaskSockets> sockets_;
  std::optional<vault::Service> vault_;
  RememberedAttributes vault_attributes_;
  std::optional<vault::Presence> vault_presence_;
};

}  // namespace berth::agent
