#include "machine.hpp"

#include <algorithm>

#include "api/node_plugin_routes.hpp"
#include "api/vouch_routes.hpp"

namespace berth::sim {
namespace {

constexpr std::string_view client_port = ":5656";  // A server may share the machine.

Node describe(const std::string& name) {
  return {.name = name,
          .datacenter = "dc1",
          .node_pool = "default",
          .http_addr = name + std::string(client_port),
          .attributes = {{"kernel.name", "linux"}},
          .node_resources = {.cpu = {8000, 4},
                             .memory = {machine_memory_mb},
                             .disk = {100'000},
                             .networks = {{.device = "eth0", .cidr = "192.0.2.1/32", .ip = "192.0.2.1"}},
                             .min_dynamic_port = 20'000,
                             .max_dynamic_port = 20'000 + dynamic_ports_per_machine - 1}};
}

}  // namespace

Machine::Machine(World& world, std::string name, Process::Clock clock, client::Settings settings)
    : agent(world.timeline, std::move(name), clock),
      backstop(agent, world.chronicle),
      host(agent, world.executor),
      mounts(agent),
      world_(world),
      endpoint_{agent.name(), agent},
      settings_(std::move(settings)),
      dialer_(world.network.dialer_for(endpoint_)) {
  host.view = drivers::FileView::image;
  world_.provider.machines[agent.name()] = &mounts;
  mounts.is_in_use = [this](const std::string& path) {
    return std::ranges::any_of(live_tasks(), [&](const Task* task) {
      return std::ranges::count(task->launch.mounts, path, &drivers::Mount::host_path) > 0;
    });
  };
}

void Machine::start_agent() {
  if (has_agent()) return;
  is_on_ = true;
  world_.network.power_on(name());
  agent.start();
  storage = std::make_unique<testing::FakeStorage>(agent, disk);
  storage->latency = 1ms;
  const Handler api = std::bind_front(&api::Router::handle, &router_);
  client::Dependencies dependencies{.executor = agent,
                                    .random = world_.random,
                                    .storage = *storage,
                                    .dialer = *dialer_,
                                    .directories = host,
                                    .drivers = {&host},
                                    .boot_id = std::to_string(mounts.boot + 1),
                                    .api = api};
  dependencies.identity_backup = this;
  dependencies.mount_points = &mounts;
  if (keeps_leases) {
    dependencies.lease_files = &backstop;
    dependencies.peers = this;
  }
  dependencies.csi_volumes_dir = "/csi";
  client_ = std::make_unique<client::Client>(settings_, describe(name()), std::move(dependencies));
  router_ = {};
  router_.add(api::node_plugin_routes(client_->plugins()));
  if (keeps_leases) router_.add({api::vouch_route(*client_)});
  world_.network.serve(name() + std::string(client_port), endpoint_, api);
  restart_plugin();
  BERTH_ASSERT(client_->start().ok());
  node_id_ = client_->node().id;
}

void Machine::kill_agent() {
  if (!has_agent()) return;
  const client::LeaseTally tally = lease_tally();
  world_.chronicle.count("a node stopped its own writer", tally.self_stops);
  world_.chronicle.count("vouchers renewed a lease", tally.vouched_renewals);
  agent.kill();
  client_.reset();
  storage.reset();
}

void Machine::power_off() {
  world_.network.power_off(name());
  kill_agent();
  host.lose_power();
  backstop.reboot();
  mounts.table.clear();
  ++mounts.boot;
  is_on_ = false;
}

void Machine::restart_plugin() {
  if (!has_agent()) return;
  Provider& provider = world_.provider;
  const CsiInfo info{
      .plugin_id = std::string(plugin_id),
      .controller_info = CsiControllerInfo{.supports_attach_detach = provider.attaches,
                                           .supports_list_volumes = true,
                                           .supports_read_only_attach = true,
                                           .supports_list_volumes_attached_nodes = provider.lists},
      .node_info =
          CsiNodeInfo{.id = name(), .requires_node_stage_volume = provider.stages, .supports_expand = true},
  };
  client_->plugins().add_built_in(info, provider.start_plugin(agent));
}

void Machine::kill_plugin_and_mounts() {
  for (auto& [point, mount] : mounts.table) {
    mount.is_dead = true;
  }
  restart_plugin();
}

void Machine::lose_database() {
  kill_agent();
  disk.clear();
}

void Machine::crash_tasks() {
  for (Task* task : live_tasks()) {
    client::testing::FakeHost::end(*task, {.exit_code = 1});
  }
}

Status Machine::save(const client::NodeCredentials& credentials) {
  credentials_ = credentials;
  return {};
}

Subscription Machine::ask(const Peer& peer, Request request, Duration timeout,
                          std::function<void(Result<Response>)> done) {
  return world_.network.ask(endpoint_, peer.address, std::move(request), timeout, std::move(done));
}

const std::vector<Machine::Task*>& Machine::live_tasks() {
  while (tasks_seen_ < host.processes().size()) {
    note_start(*host.processes()[tasks_seen_++]);
  }
  std::erase_if(live_tasks_, [this](const Task* task) {
    if (task->end)
      world_.chronicle.note(name(), "the task of {} has ended", short_id(task->launch.origin.alloc_id));
    return task->end.has_value();
  });
  return live_tasks_;
}

// A task keeps its own copy of a mount, so what it uses is settled when it starts.
void Machine::note_start(Task& task) {
  const drivers::Origin& origin = task.launch.origin;
  world_.chronicle.note(name(), "the task of {} ({}) begins", short_id(origin.alloc_id), origin.job_id);
  live_tasks_.push_back(&task);
  std::vector<User>& uses = users_of_run_[task.launch.run_id];
  for (const drivers::Mount& wanted : task.launch.mounts) {
    const auto mount = mounts.table.find(wanted.host_path);
    if (mount == mounts.table.end()) {
      world_.chronicle.violation("job {} began on a bare directory of {}", origin.job_id, name());
    } else {
      uses.push_back({origin.alloc_id, origin.job_id, name(), mount->second.disk, !wanted.read_only});
    }
  }
}

std::vector<User> Machine::users() {
  std::vector<User> found;
  for (const Task* task : live_tasks()) {
    if (task->launch.mounts.empty() || backstop.holds_frozen(*task)) continue;
    std::ranges::copy(users_of_run_.at(task->launch.run_id), std::back_inserter(found));
  }
  return found;
}

}  // namespace berth::sim
