#include "saboteur.hpp"

#include <algorithm>

namespace berth::sim {

const std::vector<Saboteur::Kind> Saboteur::all_kinds = {
    {"kill the agent of", false, &Saboteur::kill},
    {"pause the agent of", false, &Saboteur::pause},
    {"power off", false, &Saboteur::power_off},
    {"power off and fence", false, &Saboteur::power_off_and_fence},
    {"isolate", false, &Saboteur::isolate},
    {"cut one direction of", false, &Saboteur::isolate_one_way},
    {"cut the servers off from", false, &Saboteur::cut_from_servers},
    {"cut some hosts off from", false, &Saboteur::cut_from_some},
    {"delay the messages of", false, &Saboteur::slow_down},
    {"fail the disk of", false, &Saboteur::fail_disk},
    {"slow the disk of", false, &Saboteur::slow_disk},
    {"lose the database of", false, &Saboteur::lose_database},
    {"restart the plugin of", false, &Saboteur::restart_plugin},
    {"kill the plugin and mounts of", false, &Saboteur::kill_plugin_and_mounts},
    {"crash the tasks of", false, &Saboteur::crash_tasks},
    {"purge", false, &Saboteur::purge},
    {"kill the agent of", true, &Saboteur::kill},
    {"kill every server, like", true, &Saboteur::kill_all_servers},
    {"pause the agent of", true, &Saboteur::pause},
    {"power off", true, &Saboteur::power_off},
    {"isolate", true, &Saboteur::isolate},
    {"cut one direction of", true, &Saboteur::isolate_one_way},
    {"cut the other servers off from", true, &Saboteur::cut_from_servers},
    {"cut some hosts off from", true, &Saboteur::cut_from_some},
    {"delay the messages of", true, &Saboteur::slow_down},
    {"fail the disk of", true, &Saboteur::fail_disk},
    {"hold an election, for", true, &Saboteur::depose},
    {"lose the etcd data of", true, &Saboteur::lose_etcd_data},
    {"restart with another lease length", true, &Saboteur::change_lease_length},
};

Saboteur::Saboteur(Cluster& cluster, Weather& weather, bool spares_databases)
    : cluster_(cluster), weather_(weather), spares_databases_(spares_databases) {
  const uint64_t rarity = cluster_.pick(std::vector<uint64_t>{1, 2, 4, 8});
  while (kinds_.size() < 2) {
    std::ranges::copy_if(all_kinds, std::back_inserter(kinds_),
                         [&](const Kind&) { return cluster_.one_in(rarity); });
  }
  if (cluster_.shape.has_leases && cluster_.one_in(8)) install_fence_command();
  cluster_.on_new_state = [this] { reboot_those_with_unrecorded_mounts(); };
}

void Saboteur::install_fence_command() {
  cluster_.settings.failover.fence_command = [this](const Node& node, std::function<void(Status)> done) {
    Machine& machine = *std::ranges::find(cluster_.machines, node.name, &Machine::name);
    Process& caller = *cluster_.timeline.running();
    return cluster_.executor.after(cluster_.up_to(8s), [this, &machine, &caller, done = std::move(done)] {
      const bool works = !cluster_.one_in(3);
      cluster_.chronicle.note("FAULT", "the fence command for {} {}", machine.name(),
                              works ? "works" : "fails");
      if (works) power_off(target_of(machine), 1s + draw_length());
      caller.post(std::bind_front(done, works ? Status() : failure("injected")));
    });
  };
  cluster_.kill_servers();
  cluster_.start_servers();
}

void Saboteur::strike() {
  const Kind& kind = cluster_.pick(kinds_);
  const Target target = kind.is_for_server ? choose_server() : choose_client(cluster_.one_in(2));
  apply(kind, target, draw_length());
}

void Saboteur::silence_holder() {
  static const std::vector<Kind> ways = {{"kill the agent of", false, &Saboteur::kill},
                                         {"pause the agent of", false, &Saboteur::pause},
                                         {"isolate", false, &Saboteur::isolate},
                                         {"cut the servers off from", false, &Saboteur::cut_from_servers},
                                         {"cut the servers off from", false, &Saboteur::cut_from_servers}};
  const Kind& way = cluster_.pick(ways);
  const Target target = choose_client(true);
  apply(way, target, 25s + (1ms * cluster_.dice.below(60'000)));
}

void Saboteur::apply(const Kind& kind, Target target, Duration length) {
  cluster_.chronicle.note("FAULT", "{} {}, for {}", kind.name, target.host(), format_duration(length));
  (this->*kind.strike)(target, length);
}

// Many end near the end of a lease, or near the fence.
Duration Saboteur::draw_length() {
  const auto [least, spread] = cluster_.pick(std::vector<std::pair<Duration, Duration>>{
      {0s, 50ms}, {0s, 3s}, {0s, 15s}, {15s, 18s}, {15s, 18s}, {30s, 50s}, {30s, 50s}});
  return std::chrono::floor<std::chrono::milliseconds>(least + cluster_.up_to(spread));
}

Saboteur::Target Saboteur::target_of(Machine& machine) {
  const auto server = std::ranges::find(cluster_.servers, machine.name(), &ServerMachine::host);
  return {&machine, server == cluster_.servers.end() ? nullptr : &*server};
}

Saboteur::Target Saboteur::choose_client(bool prefers_holder) {
  std::vector<Machine*> holders;
  for (Machine& machine : cluster_.machines) {
    if (!machine.users().empty()) holders.push_back(&machine);
  }
  return target_of(holders.empty() || !prefers_holder ? cluster_.pick(cluster_.machines)
                                                      : *cluster_.pick(holders));
}

Saboteur::Target Saboteur::choose_server() {
  ServerMachine* server = cluster_.leader();
  if (server == nullptr || cluster_.one_in(3)) server = &cluster_.pick(cluster_.servers);
  const auto beside = std::ranges::find(cluster_.machines, server->host(), &Machine::name);
  return {beside == cluster_.machines.end() ? nullptr : &*beside, server};
}

std::vector<Saboteur::Target> Saboteur::all_targets() {
  std::vector<Target> all;
  for (ServerMachine& server : cluster_.servers) {
    if (!cluster_.shape.shares_agents) all.push_back({.server = &server});
  }
  for (Machine& machine : cluster_.machines) {
    all.push_back(target_of(machine));
  }
  return all;
}

void Saboteur::later(Duration delay, std::function<void()> mend) {
  mends_.push_back(cluster_.executor.after(delay, std::move(mend)));
}

void Saboteur::start(Target target) {
  const bool is_up = target.client != nullptr ? target.client->has_agent() : target.server->agent.is_alive();
  if (!is_up) cluster_.chronicle.note("MEND", "start the agent of {}", target.host());
  if (target.server != nullptr) target.server->start_agent(cluster_.settings);
  if (target.client != nullptr) target.client->start_agent();
}

void Saboteur::kill(Target target, Duration length) {
  if (target.server != nullptr) target.server->kill_agent();
  if (target.client != nullptr) target.client->kill_agent();
  later(length, [this, target] { start(target); });
}

void Saboteur::kill_all_servers(Target /*target*/, Duration length) {
  for (const Target& target : all_targets()) {
    if (target.server != nullptr) kill(target, length + cluster_.up_to(3s));
  }
}

void Saboteur::pause(Target target, Duration length) {
  if (target.server != nullptr && target.server->agent.is_alive()) target.server->agent.pause(length);
  if (target.client != nullptr && target.client->has_agent()) target.client->agent.pause(length);
}

void Saboteur::power_off(Target target, Duration length) {
  cluster_.network.power_off(target.host());
  if (target.client != nullptr) target.client->power_off();
  kill(target, length);
}

// The operator is honest, and fences only a machine that is off.
void Saboteur::power_off_and_fence(Target target, Duration length) {
  power_off(target, length);
  later(cluster_.up_to(length + 1ms), [this, &machine = *target.client] {
    if (machine.is_on() || cluster_.leader() == nullptr || cluster_.leader()->agent.is_paused()) return;
    if (cluster_.fence(machine)) cluster_.chronicle.note("user", "fence {}", machine.name());
  });
}

void Saboteur::reconnect_after(Duration length, Target target) {
  later(length, [this, target] {
    cluster_.chronicle.note("MEND", "reconnect {}", target.host());
    cluster_.network.unblock(target.host());
  });
}

void Saboteur::isolate(Target target, Duration length) {
  cluster_.network.isolate(target.host());
  reconnect_after(length, target);
}

void Saboteur::isolate_one_way(Target target, Duration length) {
  const bool is_deaf = cluster_.one_in(2);
  cluster_.chronicle.note("FAULT", "{} is {}", target.host(), is_deaf ? "deaf" : "mute");
  for (const Target& other : all_targets()) {
    is_deaf ? cluster_.network.block(other.host(), target.host())
            : cluster_.network.block(target.host(), other.host());
  }
  reconnect_after(length, target);
}

void Saboteur::cut_from_servers(Target target, Duration length) {
  for (const ServerMachine& server : cluster_.servers) {
    cluster_.network.block_both_ways(target.host(), server.host());
  }
  reconnect_after(length, target);
}

void Saboteur::cut_from_some(Target target, Duration length) {
  for (const Target& other : all_targets()) {
    if (other.host() == target.host() || cluster_.one_in(2)) continue;
    cluster_.chronicle.note("FAULT", "{} and {} are apart", target.host(), other.host());
    cluster_.network.block_both_ways(target.host(), other.host());
  }
  reconnect_after(length, target);
}

void Saboteur::slow_down(Target target, Duration length) {
  weather_.set_lag(target.host(), cluster_.pick(std::vector<Duration>{300ms, 1500ms, 2900ms, 4900ms, 12s}));
  later(length, [this, target] { weather_.set_lag(target.host(), 0s); });
}

std::vector<testing::FakeStorage*> Saboteur::disks_of(Target target) {
  std::vector<testing::FakeStorage*> disks;
  if (target.client != nullptr && target.client->storage) disks.push_back(target.client->storage.get());
  if (target.server != nullptr && target.server->storage) disks.push_back(&*target.server->storage);
  return disks;
}

void Saboteur::fail_disk(Target target, Duration length) {
  for (testing::FakeStorage* disk : disks_of(target)) {
    disk->fault = failure("disk full");
  }
  if (target.client != nullptr) target.client->backstop.is_full = cluster_.one_in(2);
  if (target.server != nullptr) cluster_.etcd.store.is_nearly_full = true;
  later(length, [this, target] {
    for (testing::FakeStorage* disk : disks_of(target)) {
      disk->fault.reset();
    }
    if (target.client != nullptr) target.client->backstop.is_full = false;
    if (target.server != nullptr) cluster_.etcd.store.is_nearly_full = cluster_.etcd.store.is_full = false;
  });
}

// So that a crash finds writes that are not synced, or synced and not yet known to be.
void Saboteur::slow_disk(Target target, Duration length) {
  for (testing::FakeStorage* disk : disks_of(target)) {
    disk->latency = cluster_.up_to(3s);
    disk->answer_latency = cluster_.up_to(1s);
  }
  later(length, [this, target] { kill(target, 0s); });
}

void Saboteur::lose_database(Target target, Duration length) {
  kill(target, length);
  if (spares_databases_) return;
  target.client->lose_database();
  lost_database_.emplace(target.host(), target.client->mounts.boot);
  reboot_those_with_unrecorded_mounts();
}

// The servers drop the claims of a node that is both fenced and purged. If it also loses its database, nobody
// knows of its mounts, and Berth leaves them to the operator.
void Saboteur::reboot_those_with_unrecorded_mounts() {
  for (Machine& machine : cluster_.machines) {
    if (cluster_.leader() == nullptr) return;
    const store::State& state = cluster_.state();
    const std::pair boot(machine.name(), machine.mounts.boot);
    if (!state.find<Node>(machine.node_id())) purged_.insert(boot);
    if (!lost_database_.contains(boot) || !purged_.contains(boot)) continue;
    const auto is_on_record = [&](const auto& mount) {
      return std::ranges::any_of(
          state.csi_claims_by_node().of(machine.node_id()), [&](const Ref<CsiClaim>& claim) {
            return claim->generation > 0 &&
                   mount.first.find(mount.second.is_target ? claim->id : claim->attachment_id) !=
                       std::string::npos;
          });
    };
    if (std::ranges::all_of(machine.mounts.table, is_on_record)) continue;
    cluster_.chronicle.note("user", "reboot {}, which has mounts that nobody knows of", machine.name());
    power_off(target_of(machine), 0s);
  }
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): the table of kinds wants members.
void Saboteur::restart_plugin(Target target, Duration /*length*/) {
  if (!target.client->agent.is_paused()) target.client->restart_plugin();
}

void Saboteur::kill_plugin_and_mounts(Target target, Duration /*length*/) {
  if (!target.client->agent.is_paused()) target.client->kill_plugin_and_mounts();
}

void Saboteur::crash_tasks(Target target, Duration /*length*/) {
  target.client->crash_tasks();
}
// NOLINTEND(readability-convert-member-functions-to-static)

void Saboteur::purge(Target target, Duration /*length*/) {
  if (cluster_.leader() != nullptr && !cluster_.leader()->agent.is_paused())
    cluster_.request(fmt::format("PUT /v1/node/{}/purge", target.client->node_id()));
}

void Saboteur::depose(Target /*target*/, Duration /*length*/) {
  cluster_.etcd.depose_leader();
}

// Only while all vote, since a lost majority takes an operator.
void Saboteur::lose_etcd_data(Target target, Duration length) {
  const std::vector<replication::Member>& members = cluster_.etcd.members();
  const auto votes = [&](const ServerMachine& server) {
    const auto own = std::ranges::find(members, server.member_id(), &replication::Member::id);
    return own != members.end() && !own->is_learner;
  };
  kill(target, length);
  if (members.size() == cluster_.servers.size() && std::ranges::all_of(cluster_.servers, votes))
    target.server->lose_etcd_data(cluster_.one_in(2));
}

// The other servers keep theirs until they are restarted too.
void Saboteur::change_lease_length(Target target, Duration /*length*/) {
  server::HeartbeatSettings& heartbeats = cluster_.settings.heartbeats;
  heartbeats.min_ttl = cluster_.pick(std::vector<Duration>{3s, 10s, 20s});
  heartbeats.grace = cluster_.pick(std::vector<Duration>{5s, 10s, 20s});
  heartbeats.ttl_after_restart = cluster_.pick(std::vector<Duration>{1s, 30s});
  kill(target, 0s);
}

void Saboteur::heal() {
  mends_.clear();
  cluster_.etcd.store.is_nearly_full = cluster_.etcd.store.is_full = false;
  for (const Target& target : all_targets()) {
    start(target);
    if (target.client != nullptr) target.client->backstop.is_full = false;
    cluster_.network.unblock(target.host());
    for (testing::FakeStorage* disk : disks_of(target)) {
      disk->fault.reset();
      disk->latency = 1ms;
      disk->answer_latency.reset();
    }
  }
  const auto is_paused = [](const auto& machine) { return machine.agent.is_paused(); };
  while (std::ranges::any_of(cluster_.servers, is_paused) ||
         std::ranges::any_of(cluster_.machines, is_paused)) {
    cluster_.step();
  }
}

}  // namespace berth::sim
