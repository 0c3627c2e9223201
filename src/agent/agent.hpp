#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "agent/client_role.hpp"
#include "agent/dns_role.hpp"
#include "agent/local_consul.hpp"
#include "agent/scheduled_snapshots.hpp"
#include "agent/server_role.hpp"
#include "agent/surroundings.hpp"
#include "client/self_drain.hpp"

namespace berth::agent {

// The roles and the HTTP API in front of them. Destroying it leaves the tasks running.
class Agent {
 public:
  Status start(const Surroundings& around);

  // For an agent that has a client. `done` runs when the drain has ended, or cannot be followed.
  void drain(Executor& executor, DrainSpec spec, std::function<void(Status)> done);

  // `done` runs once no task is left.
  void stop_tasks(std::function<void()> done);
  // Cuts stop_tasks() short.
  void kill_tasks();

  // The last step before the process ends. A server that leaves `for_good` gives up its vote. `done` runs
  // within a few seconds.
  void leave(Executor& executor, bool for_good, std::function<void()> done);

 private:
  Status listen(const Surroundings& around);
  api::Routes own_routes(const Plan& plan);
  Handler cluster_api();

  api::Router router_;
  LocalConsul consul_;
  std::optional<ServerRole> server_;
  ScheduledSnapshots snapshots_;
  std::optional<ClientRole> client_;
  DnsRole dns_;
  std::optional<client::SelfDrain> drain_;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
};

}  // namespace berth::agent
