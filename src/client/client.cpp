#include "client/client.hpp"

#include <algorithm>
#include <utility>

#include "client/alloc_table.hpp"
#include "client/lease/lease_keeper.hpp"
#include "client/lease/voucher.hpp"
#include "client/local_store.hpp"
#include "client/mounts.hpp"
#include "client/plugin_host.hpp"
#include "client/service_registry.hpp"
#include "client/session.hpp"
#include "client/supply/shared_watches.hpp"
#include "client/task_events.hpp"
#include "model/signals.hpp"

namespace berth::client {
namespace {

Error no_such_allocation(const std::string& alloc_id) {
  return not_found("this node has no allocation {}", quote(alloc_id));
}

void describe_driver(Node& node, const drivers::Driver& driver, Timestamp now) {
  const auto [known, is_new] = node.drivers.try_emplace(std::string(driver.name()));
  DriverInfo info = driver.fingerprint();
  info.update_time = known->second.update_time;
  if (!is_new && info == known->second) return;

  for (const auto& [name, value] : known->second.attributes) {
    node.attributes.erase(name);
  }
  for (const auto& [name, value] : info.attributes) {
    node.attributes[name] = value;
  }
  info.update_time = now;
  known->second = std::move(info);
}

protocol::Holdings holdings_of(const Mounts& mounts, const AllocTable& allocations,
                               const Identity& identity) {
  protocol::Holdings holdings{.disks = mounts.held_disks(), .has_lost_records = identity.has_lost_records};
  for (protocol::HeldDisk& disk : holdings.disks) {
    for (protocol::HeldClaim& claim : disk.claims) {
      const AllocRunner* runner = allocations.find(claim.alloc_id);
      if (runner == nullptr) continue;
      claim.namespace_ = runner->allocation().namespace_;
      claim.job_id = runner->allocation().job_id;
    }
  }
  return holdings;
}

}  // namespace

Client::Client(Settings settings, Node node, Dependencies dependencies)
    : settings_(std::move(settings)), node_(std::move(node)), dependencies_(std::move(dependencies)) {
  plugins_ = std::make_unique<PluginHost>(dependencies_, node_, std::bind_front(&Client::update_node, this));
  store_ = std::make_unique<LocalStore>(dependencies_.executor, dependencies_.storage,
                                        dependencies_.identity_backup);
  lease_ = make_lease_keeper();
  voucher_ = std::make_unique<Voucher>(dependencies_.executor, *store_);
  Mounts::Callbacks for_mounts{
      .is_over = [this](const std::string& alloc_id) { return allocations_->is_over(alloc_id); },
      .lacks_lease =
          [this](const std::string& alloc_id) {
            return lease_->standing_of(alloc_id) != LeaseStanding::held;
          },
      .is_vacated = [this](const std::string& alloc_id) { return allocations_->is_vacated(alloc_id); },
      .changed = [this](const std::string& alloc_id) { allocations_->on_mounts_changed(alloc_id); },
      .note =
          [this](const std::string& alloc_id, const TaskEvent& event) {
            if (AllocRunner* runner = allocations_->find(alloc_id)) runner->note_all(event);
          },
      .report = [this](const protocol::MountReport& report) { session_->report(report); },
      .forget_report = [this](const std::string& claim_id) { session_->forget_mount(claim_id); },
  };
  mounts_ = std::make_unique<Mounts>(dependencies_, *store_, *plugins_, std::move(for_mounts));
  watches_ = std::make_unique<SharedWatches>(dependencies_, server_, settings_.templates,
                                             [this] { return cluster_has_acls(); });
  const Surroundings surroundings{settings_, node_,    dependencies_, server_,
                                  *plugins_, *mounts_, *watches_,     *lease_};
  Session::Callbacks callbacks{
      .assigned =
          [this](const protocol::Assignments& assignments) {
            allocations_->assign(assignments);
            mounts_->assign(assignments);
            lease_->assign(assignments);
          },
      .delivered = [this] { allocations_->note_delivery(); },
      .answered = [this](Instant asked_at, Duration ttl) { allocations_->note_contact(asked_at, ttl); },
      .renewed = [this](Duration asked_at) { lease_->renew(asked_at); },
      .proposed = [this](const protocol::Candidates& candidates) { lease_->try_candidates(candidates); },
      .instructed =
          [this](const protocol::Duties& duties) {
            voucher_->take(duties, [this](const protocol::DutiesAck& ack) { session_->send(ack); });
          },
      .holdings = [this] { return holdings_of(*mounts_, *allocations_, store_->identity()); },
  };
  session_ = std::make_unique<Session>(surroundings, *store_, std::move(callbacks));
  allocations_ = std::make_unique<AllocTable>(surroundings, *store_, *session_);
}

Client::~Client() = default;

std::unique_ptr<LeaseKeeper> Client::make_lease_keeper() {
  const auto any_run = [this](auto test) {
    return [this, test](const std::string& alloc_id) {
      const AllocRunner* runner = allocations_->find(alloc_id);
      return runner != nullptr && std::ranges::any_of(runner->state().tasks, [&](const auto& task) {
               return has_run(task.second) && test(task.second);
             });
    };
  };
  LeaseKeeper::Callbacks callbacks{
      .is_revoked = [this](const std::string& alloc_id) { return mounts_->is_revoked(alloc_id); },
      .has_runs = any_run([](const TaskRecord&) { return true; }),
      .has_unwatched_runs = any_run([](const TaskRecord& task) { return !task.run_is_watched; }),
      .changed =
          [this](const std::string& alloc_id) {
            allocations_->on_mounts_changed(alloc_id);
            mounts_->release_soon(alloc_id);
          },
      .was_frozen =
          [this](const std::string& alloc_id) {
            if (AllocRunner* runner = allocations_->find(alloc_id)) runner->note_on_runs(events::frozen());
          },
      .report = [this](const protocol::LeaseReport& report) { session_->send(report); },
  };
  return std::make_unique<LeaseKeeper>(dependencies_, *store_, settings_.is_beside_server,
                                       std::move(callbacks));
}

LeaseTally Client::lease_tally() const {
  return lease_->tally();
}

Status Client::start() {
  Result<LocalStore::Contents> contents = store_->load();
  if (!contents) return contents.error();
  node_.meta = meta().meta;
  connect();
  describe_node();
  lease_->restore();
  mounts_->restore(std::move(contents->mounts));
  allocations_->restore(*std::move(contents));
  if (dependencies_.consul != nullptr) dependencies_.consul->start(node_.id);
  plugins_->start();
  mounts_->advance_all();
  return {};
}

void Client::connect() {
  if (!store_->identity().node_id.empty()) return session_->start();
  // No server may learn of an ID that a crash could lose.
  store_->save_identity({.node_id = dependencies_.random.uuid(), .secret_id = dependencies_.random.uuid()});
  store_->when_durable([this] { session_->start(); });
}

void Client::describe_node() {
  node_.id = store_->identity().node_id;
  node_.secret_id = store_->identity().secret_id;
  for (drivers::Driver* driver : dependencies_.drivers) {
    const auto describe = [this, driver](Node& node) {
      describe_driver(node, *driver, dependencies_.executor.wall_time());
    };
    describe(node_);
    driver_watches_.push_back(driver->watch([this, describe] { update_node(describe); }));
  }
}

void Client::update_node(const std::function<void(Node&)>& change) {
  const Node before = node_;
  change(node_);
  if (node_ != before) session_->announce();
}

NodeMeta Client::meta() const {
  return overlay_meta(configured_meta_, store_->dynamic_meta());
}

void Client::change_meta(const MetaChanges& changes, std::function<void(const Result<NodeMeta>&)> done) {
  if (!store_->condition()) {
    return done(make_error(ErrorKind::unavailable, "the node cannot save its state: {}",
                           store_->condition().error().message));
  }
  const Result<NodeMeta> changed = berth::change_meta(meta(), changes);
  if (!changed) return done(changed);
  store_->save_dynamic_meta(changed->dynamic);
  store_->when_durable([this, changed, done = std::move(done)] {
    update_node([&](Node& node) { node.meta = changed->meta; });
    done(changed);
  });
}

std::string Client::connected_server() const {
  return session_->server();
}

const std::vector<std::string>& Client::known_servers() const {
  return session_->known_servers();
}

void Client::suggest_servers(const std::vector<std::string>& servers) {
  session_->suggest(servers);
}

bool Client::cluster_has_acls() const {
  return session_->cluster_has_acls();
}

void Client::forward(Request request, std::shared_ptr<Responder> responder) {
  session_->forward(std::move(request), std::move(responder));
}

std::vector<Ref<Allocation>> Client::allocations() const {
  std::vector<Ref<Allocation>> all;
  for (const std::string& id : allocations_->ids()) {
    if (const std::optional<LocalAllocation> local = find(id)) all.push_back(local->allocation);
  }
  return all;
}

std::optional<LocalAllocation> Client::find(const std::string& alloc_id) const {
  const AllocRunner* runner = allocations_->find(alloc_id);
  if (runner == nullptr) return std::nullopt;
  protocol::AllocReport report = report_of(alloc_id, runner->state());
  Allocation alloc = runner->allocation();
  alloc.client_status = report.client_status;
  alloc.client_description = std::move(report.client_description);
  if (report.network_status) alloc.network_status = share(*std::move(report.network_status));
  alloc.task_states = share(std::move(report.task_states));
  return LocalAllocation{share(std::move(alloc)), dependencies_.directories.root_of(alloc_id)};
}

Status Client::signal(const std::string& alloc_id, const std::string& task, const std::string& signal_name) {
  const std::string name = signal_name.empty() ? "SIGKILL" : to_upper(signal_name);
  const std::optional<int> number = parse_signal(name);
  if (!number) return invalid("{} is not a signal; use a name such as SIGHUP", quote(signal_name));
  AllocRunner* runner = allocations_->find(alloc_id);
  if (runner == nullptr) return no_such_allocation(alloc_id);
  return runner->signal(task, *number, name);
}

Status Client::restart(const std::string& alloc_id, const std::string& task, bool all_tasks) {
  AllocRunner* runner = allocations_->find(alloc_id);
  if (runner == nullptr) return no_such_allocation(alloc_id);
  return runner->restart(task, all_tasks);
}

void Client::await_restart(const std::string& alloc_id, bool no_shutdown_delay, std::function<void()> done) {
  allocations_->find(alloc_id)->await_restart(no_shutdown_delay, std::move(done));
}

Result<drivers::Run*> Client::run_of(const std::string& alloc_id, const std::string& task) const {
  const AllocRunner* runner = allocations_->find(alloc_id);
  if (runner == nullptr) return no_such_allocation(alloc_id);
  return runner->run_of(task);
}

Result<CheckResults> Client::check_results(const std::string& alloc_id) const {
  const AllocRunner* runner = allocations_->find(alloc_id);
  if (runner == nullptr) return no_such_allocation(alloc_id);
  return runner->check_results();
}

DiskStanding Client::disk_of(const std::string& alloc_id) const {
  return allocations_->disk_of(alloc_id);
}

std::string Client::user_of_volume(const std::string& volume_id) const {
  return allocations_->user_of_volume(volume_id);
}

void Client::collect(const std::string& alloc_id, std::function<void(Status)> done) {
  allocations_->collector().collect(alloc_id, std::move(done));
}

void Client::collect_all(std::function<void(Status)> done) {
  allocations_->collector().collect_all(std::move(done));
}

void Client::stop_all(std::function<void()> done) {
  allocations_->stop_all(std::move(done));
}

void Client::kill_all() {
  allocations_->kill_all();
}

}  // namespace berth::client
