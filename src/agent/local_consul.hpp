#pragma once

#include <functional>
#include <optional>

#include "agent/consul_options.hpp"
#include "agent/remembered_attributes.hpp"
#include "agent/surroundings.hpp"
#include "client/client.hpp"
#include "client/consul_reader.hpp"
#include "consul/presence.hpp"
#include "consul/registrar.hpp"
#include "peers/council.hpp"

namespace berth::agent {

// All that an agent does with the Consul agent beside it, which need not be there.
class LocalConsul {
 public:
  Status open(const Surroundings& around);

  // Gives a client that is about to be made its registry, and its node what was last known of Consul.
  void equip(const Surroundings& around, Node& node, client::Dependencies& dependencies);

  // Once the roles have started. Either may be null.
  void start(const Surroundings& around, client::Client* client, peers::Council* council);

  // Takes the agent's own services out of Consul. `done` runs once, within a few seconds whatever Consul
  // does.
  void leave(Executor& executor, std::function<void()> done);

 private:
  void on_changed(const Result<consul::Fingerprint>& found);
  void describe(const Result<consul::Fingerprint>& found);

  ConsulOptions options_;
  std::optional<consul::Api> api_;
  std::unique_ptr<client::ConsulReader> reader_;
  client::Client* client_ = nullptr;
  RememberedAttributes attributes_;
  std::string own_id_;

  std::optional<consul::Registrar> task_services_;
  std::optional<consul::Registrar> own_services_;
  std::optional<consul::Presence> presence_;
  std::optional<consul::ServerSearch> search_;
  std::optional<consul::ServerSearch> peer_search_;
  Subscription forgetting_;
  Subscription leaving_;
};

}  // namespace berth::agent
