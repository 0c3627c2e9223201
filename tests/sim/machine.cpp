#include "machine.hpp"

#include <algorithm>

#include "api/node_plugin_routes.hpp"
#include "api/vouch_routes.hpp"
#include "support/recording_responder.hpp"

namespace berth::sim {
namespace {

// Once its cable has been cut, nothing arrives any more, not even the news that the peer has closed.
class CuttableLink final : public Link {
 public:
  CuttableLink(std::unique_ptr<Link> link, std::shared_ptr<bool> is_whole)
      : link_(std::move(link)), is_whole_(std::move(is_whole)) {}

  void start(Callbacks callbacks) override {
    const auto while_whole = [is_whole = is_whole_](auto callback) {
      return [is_whole, callback](auto news) {
        if (*is_whole) callback(std::move(news));
      };
    };
    link_->start({while_whole(callbacks.received), while_whole(callbacks.closed)});
  }

  void send(std::string message) override { link_->send(std::move(message)); }
  std::string peer_address() const override { return link_->peer_address(); }

 private:
  std::unique_ptr<Link> link_;
  std::shared_ptr<bool> is_whole_;
};

Node describe(const std::string& name) {
  return {.name = name,
          .datacenter = "dc1",
          .node_pool = "default",
          .attributes = {{"kernel.name", "linux"}},
          .node_resources = {.cpu = {8000, 4}, .memory = {32'000}, .disk = {100'000}}};
}

}  // namespace

Machine::Machine(std::string name, Executor& executor, Random& random, Provider& provider)
    : backstop(executor),
      host(executor),
      mounts(executor),
      name_(std::move(name)),
      executor_(executor),
      random_(random),
      provider_(provider) {
  host.view = drivers::FileView::image;
  provider_.machines[name_] = &mounts;
  mounts.is_in_use = [this](const std::string& path) {
    return std::ranges::any_of(host.processes(), [&](const auto& process) {
      const bool has_it = std::ranges::count(process->launch.mounts, path, &drivers::Mount::host_path) > 0;
      return !process->end && has_it;
    });
  };
}

void Machine::start_agent() {
  if (has_agent()) return;
  is_on_ = true;
  agent_ = std::make_shared<bool>();
  storage = std::make_unique<testing::FakeStorage>(executor_, disk);
  storage->latency = 1ms;
  client::Dependencies dependencies{.executor = executor_,
                                    .random = random_,
                                    .storage = *storage,
                                    .dialer = *this,
                                    .directories = host,
                                    .drivers = {&host},
                                    .boot_id = std::to_string(mounts.boot + 1),
                                    .api = std::bind_front(&api::Router::handle, &router_)};
  dependencies.identity_backup = this;
  dependencies.mount_points = &mounts;
  if (neighbour) {
    dependencies.lease_files = &backstop;
    dependencies.peers = this;
  }
  dependencies.csi_volumes_dir = "/csi";
  client_ = std::make_unique<client::Client>(client::Settings{.servers = {"server:4647"}}, describe(name_),
                                             std::move(dependencies));
  router_ = {};
  router_.add(api::node_plugin_routes(client_->plugins()));
  if (neighbour) router_.add({api::vouch_route(*client_)});
  restart_plugin();
  BERTH_ASSERT(client_->start().ok());
  node_id_ = client_->node().id;
}

void Machine::kill_agent() {
  agent_.reset();
  client_.reset();
  storage.reset();
}

void Machine::power_off() {
  *std::exchange(cable_is_whole_, std::make_shared<bool>(true)) = false;
  kill_agent();
  host.lose_power();
  backstop.reboot();
  mounts.table.clear();
  ++mounts.boot;
  is_on_ = false;
}

void Machine::restart_plugin() {
  if (!has_agent()) return;
  const CsiInfo info{
      .plugin_id = std::string(plugin_id),
      .controller_info = CsiControllerInfo{.supports_attach_detach = provider_.attaches,
                                           .supports_list_volumes = true,
                                           .supports_read_only_attach = true,
                                           .supports_list_volumes_attached_nodes = provider_.lists},
      .node_info =
          CsiNodeInfo{.id = name_, .requires_node_stage_volume = provider_.stages, .supports_expand = true},
  };
  client_->plugins().add_built_in(info, provider_.start_plugin(name_, agent_));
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

Status Machine::save(const client::NodeCredentials& credentials) {
  credentials_ = credentials;
  return {};
}

void Machine::cut_off(bool is_cut) {
  is_cut_ = is_isolated_ = is_cut;
  if (is_cut) *std::exchange(cable_is_whole_, std::make_shared<bool>(true)) = false;
}

void Machine::cut_off_from_server() {
  cut_off(true);
  is_isolated_ = false;
}

Subscription Machine::ask(const Peer& peer, Request request, Duration timeout,
                          std::function<void(Result<Response>)> done) {
  const Machine& other = neighbour(peer.name);
  const bool gets_through = !is_isolated_ && !other.is_isolated_ && other.has_agent();
  const auto responder = std::make_shared<testing::RecordingResponder>();
  if (gets_through) other.router_.handle(std::move(request), responder);
  if (!gets_through || peer_latency >= timeout)
    return executor_.after(timeout, [done = std::move(done)] { done(failure("no answer")); });
  return executor_.after(peer_latency, [responder, done = std::move(done)] { done(responder->response); });
}

Subscription Machine::dial(const std::string& /*address*/,
                           std::function<void(Result<std::unique_ptr<Link>>)> done) {
  return executor_.after(is_cut_ || !server ? 2s : 1ms, [this, done = std::move(done)] {
    if (is_cut_ || !server) return done(failure("no route"));
    auto [near, far] = testing::make_link_pair(executor_);
    server(std::make_unique<CuttableLink>(std::move(far), cable_is_whole_));
    done(std::make_unique<CuttableLink>(std::move(near), cable_is_whole_));
  });
}

// A task keeps its own copy of a mount, so what it uses is settled when it starts.
std::vector<User> Machine::users() {
  std::vector<User> found;
  for (const auto& process : host.processes()) {
    if (process->end) continue;
    const drivers::Launch& launch = process->launch;
    const auto [known, is_new] = users_of_run_.try_emplace(launch.run_id);
    for (const drivers::Mount& wanted : is_new ? launch.mounts : std::vector<drivers::Mount>()) {
      const auto mount = mounts.table.find(wanted.host_path);
      if (mount == mounts.table.end()) {
        provider_.violations.push_back(
            fmt::format("job {} began on a bare directory of {}", launch.origin.job_id, name_));
      } else {
        known->second.push_back(
            {launch.origin.alloc_id, launch.origin.job_id, name_, mount->second.disk, !wanted.read_only});
      }
    }
    if (!backstop.holds_frozen(*process))
      found.insert(found.end(), known->second.begin(), known->second.end());
  }
  return found;
}

void Machine::crash_tasks() {
  for (const auto& process : host.processes()) {
    client::testing::FakeHost::end(*process, {.exit_code = 1});
  }
}

}  // namespace berth::sim
