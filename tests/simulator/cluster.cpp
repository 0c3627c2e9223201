#include "cluster.hpp"

#include <algorithm>

#include "replication/layout.hpp"
#include "server/fencing.hpp"
#include "server/recovery/restore.hpp"
#include "server/recovery/roll_call.hpp"
#include "single_answer.hpp"

namespace berth::sim {

Request request_for(std::string_view line, std::string body) {
  const size_t space = line.find(' ');
  return {std::string(line.substr(0, space)), std::string(line.substr(space + 1)), {}, std::move(body)};
}

Cluster::Cluster(uint64_t seed, const Shape& shape, Chronicle::Reader reader) : World(seed), shape(shape) {
  chronicle.reader = std::move(reader);
  provider.attaches = shape.attaches;
  provider.stages = shape.stages;
  provider.lists = shape.lists;
  std::vector<std::string> hosts;
  for (int number = 1; number <= shape.servers; ++number) {
    hosts.push_back(fmt::format("{}{}", shape.shares_agents ? "m" : "s", number));
  }
  for (const std::string& host : hosts) {
    servers.emplace_back(*this, fmt::format("s{}", servers.size() + 1), host, draw_clock(), hosts);
  }
  start_servers();
  while (std::ssize(machines) < shape.machines) {
    add_machine();
  }
  BERTH_ASSERT(run_until([this] { return leader() != nullptr; }));
  add_volume("data");
  run(3s);
}

// While all are there, since each that dies closes its connections to the others.
Cluster::~Cluster() {
  kill_servers();
  std::ranges::for_each(machines, &Machine::kill_agent);
}

// Any two differ in speed by 1% at most, which is what Berth allows for.
Process::Clock Cluster::draw_clock() {
  if (!shape.has_leases) return {};
  return {.drift_per_mille = static_cast<int>(dice.below(11)) - 5, .skew = up_to(2s)};
}

void Cluster::start_servers() {
  for (ServerMachine& server : servers) {
    server.start_agent(settings);
  }
}

void Cluster::kill_servers() {
  std::ranges::for_each(servers, &ServerMachine::kill_agent);
}

ServerMachine* Cluster::leader() {
  if (std::exchange(revision_seen_, etcd.store.revision()) != etcd.store.revision()) {
    for (const replication::Pair& claim : etcd.store.range({replication::Layout("/berth/").leader()})) {
      leaders_id_ = replication::parse_mark<replication::Claim>(claim.value).server_id;
    }
  }
  for (ServerMachine& one : servers) {
    if (one.server() != nullptr && one.server()->is_leading() && one.server_id() == leaders_id_) return &one;
  }
  return nullptr;
}

server::Server& Cluster::leading() {
  BERTH_ASSERT(leader() != nullptr);
  return *leader()->server();
}

Machine& Cluster::add_machine() {
  client::Settings chosen{.is_beside_server = shape.shares_agents && machines.size() < servers.size()};
  for (const ServerMachine& server : servers) {
    if (!chosen.is_beside_server || &server == &servers[machines.size()])
      chosen.servers.push_back(server.host() + ":4647");
  }
  Machine& added =
      machines.emplace_back(*this, fmt::format("m{}", machines.size() + 1), draw_clock(), std::move(chosen));
  added.keeps_leases = shape.has_leases;
  added.start_agent();
  return added;
}

void Cluster::cut_off_from_servers(const Machine& machine) {
  for (const ServerMachine& server : servers) {
    network.block_both_ways(machine.name(), server.host());
  }
}

Status Cluster::await(const std::function<void(std::function<void(Status)>)>& begin) {
  const auto outcome = std::make_shared<std::optional<Status>>();
  begin([outcome](Status status) { *outcome = std::move(status); });
  run_until([&] { return outcome->has_value(); });
  return outcome->value_or(failure("no answer"));
}

std::string Cluster::save() {
  const Ref<snapshot::Contents> contents = *server::capture_state(leading().context());
  if (!await([&](auto done) { leading().context().store.when_durable(done); })) return "";
  snapshot::Writer writer(contents);
  std::string file;
  for (std::string piece = writer.next(); !piece.empty(); piece = writer.next()) {
    file += piece;
  }
  return file;
}

void Cluster::restore(const std::string& file) {
  referee.allow_amnesia();
  const Status restored =
      await([&](auto done) { server::restore(leading(), *server::read_saved_state(file), done); });
  BERTH_ASSERT(restored.ok());
}

void Cluster::restore_on_fresh_server(const std::string& file) {
  kill_servers();
  servers.front().disk.clear();
  start_servers();
  restore(file);
}

void Cluster::reincarnate_from(const testing::FakeDisk& older) {
  referee.allow_amnesia();
  kill_servers();
  servers.front().disk = older;
  start_servers();
  const Status renewed = await([&](auto done) { server::reincarnate(leading(), done); });
  BERTH_ASSERT(renewed.ok());
}

void Cluster::end_roll_call() {
  server::Edit edit(leading().context());
  server::end_roll_call(edit);
  edit.commit();
}

void Cluster::add_volume(const std::string& id, const std::string& disk) {
  CsiVolume volume{.id = {id},
                   .namespace_ = "default",
                   .external_id = {disk.empty() ? "vol-" + id : disk},
                   .plugin_id = std::string(plugin_id),
                   .secrets = {{"key", "hunter2"}}};
  for (const char* mode : {"single-node-writer", "single-node-reader-only", "single-node-multi-writer",
                           "multi-node-reader-only", "multi-node-single-writer", "multi-node-multi-writer"}) {
    volume.requested_capabilities.push_back({"file-system", mode});
  }
  provider.attached.try_emplace(volume.external_id.text);
  server::Edit edit(leading().context());
  edit.put(std::move(volume));
  edit.commit();
}

void Cluster::change_volume(const std::string& id, const std::function<void(CsiVolume&)>& change) {
  CsiVolume changed = *volume(id);
  change(changed);
  server::Edit edit(leading().context());
  edit.put(std::move(changed));
  edit.commit();
}

Ref<CsiVolume> Cluster::volume(const std::string& id) {
  return state().find<CsiVolume>(store::volume_key("default", {id}));
}

void Cluster::request(std::string_view line, std::string body) {
  if (ServerMachine* server = leader())
    server->handle(request_for(line, std::move(body)), std::make_shared<SingleAnswer>(nullptr));
}

void Cluster::submit(const JobPlan& plan) {
  referee.learn_of(plan);
  request("PUT /v1/jobs", registration_of(plan));
}

Result<std::string> Cluster::fence(const Machine& machine) {
  server::Edit edit(leading().context());
  Result<std::string> said =
      server::fence_node(edit, machine.node_id(), [&](const std::string&) { return machine.has_agent(); });
  if (said) edit.commit();
  return said;
}

Result<std::string> Cluster::detach(const std::string& volume_id, const Machine& machine, bool force) {
  server::Edit edit(leading().context());
  Result<std::string> said = server::detach_volume(edit, *volume(volume_id), machine.node_id(), force);
  if (said) edit.commit();
  return said;
}

void Cluster::step() {
  timeline.step();
  ServerMachine* server = leader();
  const uint64_t index = server != nullptr ? server->server()->context().store.index() : 0;
  const bool is_new_leader = std::exchange(leader_seen_, server) != server;
  const bool has_new_state = std::exchange(index_seen_, index) != index || is_new_leader;
  if (server != nullptr && has_new_state)
    narrator_.follow(state(), is_new_leader ? server->agent.name() : "");
  referee.judge(server != nullptr ? &state() : nullptr, has_new_state);
  if (server != nullptr && has_new_state && on_new_state) on_new_state();
}

void Cluster::run(Duration time) {
  run_until([] { return false; }, time);
}

bool Cluster::run_until(const std::function<bool()>& condition, Duration limit) {
  bool is_late = false;
  const Subscription deadline = executor.after(limit, [&] { is_late = true; });
  while (!is_late && !condition()) {
    step();
  }
  return !is_late;
}

std::vector<User> Cluster::users() {
  std::vector<User> all;
  for (Machine& machine : machines) {
    std::ranges::move(machine.users(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> Cluster::who() {
  std::vector<std::string> names;
  for (const User& user : users()) {
    names.push_back(user.job_id + "@" + user.machine);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace berth::sim
