#include "provider.hpp"

#include <algorithm>

namespace berth::sim {
namespace {

using csi::Code;
using csi::Failure;
using Answer = csi::Outcome<csi::Reply>;

Answer success_of(const csi::Call& call) {
  return std::visit([]<class Request>(const Request&) { return csi::Reply(typename Request::Reply{}); },
                    call);
}

bool is_node_call(const CallRecord& record) {
  return record.rpc.starts_with("Node");
}

}  // namespace

bool Mounts::exists(const std::string& directory) const {
  const auto next = directories.lower_bound(directory);
  return next != directories.end() && next->starts_with(directory);
}

std::vector<std::string> Mounts::names_in(const std::string& directory) const {
  const std::string prefix = directory.ends_with('/') ? directory : directory + "/";
  std::set<std::string> names;
  for (const std::string& path : directories) {
    if (!path.starts_with(prefix)) continue;
    const std::string rest = path.substr(prefix.size());
    names.insert(rest.substr(0, rest.find('/')));
  }
  return {names.begin(), names.end()};
}

void Mounts::make(const std::string& directory, std::function<void(Status)> done) {
  directories.insert(directory);
  executor_.post([done = std::move(done)] { done({}); });
}

void Mounts::clear(const std::string& directory, std::function<void(Status)> done) {
  const bool is_mounted = table.contains(directory + "/mount");
  if (!is_mounted)
    std::erase_if(directories, [&](const std::string& path) { return path.starts_with(directory); });
  const Status status = is_mounted ? failure("{}/mount is still mounted", directory) : Status();
  executor_.post([done = std::move(done), status] { done(status); });
}

void Mounts::examine(const std::string& mount_point, std::function<void(client::MountFinding)> done) {
  using State = client::MountFinding::State;
  client::MountFinding finding;
  if (const auto mount = table.find(mount_point); mount != table.end()) {
    finding = mount->second.is_dead ? client::MountFinding{State::dead, "the mount is dead"}
                                    : client::MountFinding{State::mounted, "", VolumeUsage{1000, 250}};
  }
  executor_.post([done = std::move(done), finding] { done(finding); });
}

struct Provider::Pending {
  CallRecord record;
  uint64_t boot = 0;
  std::weak_ptr<bool> process;
  Process& reader;
  std::weak_ptr<const void> agent;
  csi::Plugin::Done done;
  Subscription deadline;

  bool is_awaited() const { return done && !process.expired() && !agent.expired(); }

  void answer(const Answer& outcome) {
    deadline = {};
    if (is_awaited()) {
      reader.post([done = done, process = process, outcome] {
        if (!process.expired()) done(outcome);
      });
    }
    done = nullptr;
  }
};

class Provider::Connection final : public csi::Plugin {
 public:
  Connection(Provider& provider, Process& agent)
      : provider_(provider),
        machine_(agent.name()),
        name_(fmt::format("{}/{}", machine_, ++provider.processes_)),
        agent_(agent) {}

  void call(csi::Call call, Duration deadline, Done done) override {
    if (!agent_.is_alive()) return;
    CallRecord record{std::string(csi::rpc_of(call)), "", machine_, name_, call, provider_.executor_.now()};
    std::visit(
        [&](const auto& request) {
          if constexpr (requires { request.volume; }) record.disk = request.volume.text;
          if constexpr (requires { request.node_id; }) record.machine = request.node_id;
        },
        call);
    const auto pending = std::make_shared<Pending>(Pending{record, provider_.machines.at(machine_)->boot,
                                                           alive_, agent_, agent_.life(), std::move(done)});
    pending->deadline = agent_.after(deadline, [pending] {
      pending->answer(Failure{Code::deadline_exceeded, "no answer in time", csi::Reach::unanswered});
    });
    provider_.timers_.push_back(
        provider_.executor_.after(0s, [&provider = provider_, pending] { provider.begin(pending); }));
  }

 private:
  Provider& provider_;
  std::string machine_;
  std::string name_;
  Process& agent_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

std::unique_ptr<csi::Plugin> Provider::start_plugin(Process& agent) {
  return std::make_unique<Connection>(*this, agent);
}

std::vector<std::string> Provider::history() const {
  std::vector<std::string> lines;
  for (const CallRecord& call : calls) {
    if (!call.disk.empty()) lines.push_back(fmt::format("{} {} {}", call.rpc, call.disk, call.machine));
  }
  return lines;
}

size_t Provider::count(std::string_view rpc) const {
  return static_cast<size_t>(std::ranges::count(calls, rpc, &CallRecord::rpc));
}

// One operation on a disk and a machine at a time, as the CSI specification lets a plugin insist.
void Provider::begin(const std::shared_ptr<Pending>& call) {
  const CallRecord& record = calls.emplace_back(call->record);
  if (record.disk.empty()) return call->answer(perform(record));
  check_order(record);
  const auto [other, is_free] = running_.try_emplace(record.disk + "@" + record.machine, call);
  if (is_free) return work_on(call, fault_for(record));
  if (other->second->is_awaited() && other->second->record.instance == record.instance) {
    chronicle_.violation("{} overlaps {} on {}", record.rpc, other->second->record.rpc, other->first);
  }
  call->answer(Failure{Code::aborted, "an operation is pending"});
}

// A node that has been fenced does not know yet that its disk is gone.
void Provider::check_order(const CallRecord& record) {
  const std::pair place(record.disk, record.machine);
  if (std::holds_alternative<csi::ControllerUnpublishVolume>(record.call)) said_attached_.erase(place);
  if (std::holds_alternative<csi::NodeUnstageVolume>(record.call)) said_staged_.erase(place);
  const auto* attach = std::get_if<csi::ControllerPublishVolume>(&record.call);
  if (attach != nullptr && expects_detach_before_move) {
    for (const auto& [disk, machine] : not_said_detached_) {
      if (disk == record.disk && machine != record.machine &&
          attach->capability.access_mode.starts_with("single-node"))
        chronicle_.violation("the attach of {} to {} is out of order: {} still has it", disk, record.machine,
                             machine);
    }
  }
  const bool is_publish = std::holds_alternative<csi::NodePublishVolume>(record.call);
  if (!is_publish && !std::holds_alternative<csi::NodeStageVolume>(record.call)) return;
  if (attaches && !said_attached_.contains(place) && !is_fenced(record))
    chronicle_.violation("{} of {} on {} is out of order: it is not attached", record.rpc, record.disk,
                         record.machine);
  if (stages && is_publish && !said_staged_.contains(place))
    chronicle_.violation("{} of {} on {} is out of order: it is not staged", record.rpc, record.disk,
                         record.machine);
}

void Provider::note_success(const CallRecord& record) {
  if (std::holds_alternative<csi::ControllerPublishVolume>(record.call)) {
    said_attached_.emplace(record.disk, record.machine);
    not_said_detached_.emplace(record.disk, record.machine);
  }
  if (std::holds_alternative<csi::ControllerUnpublishVolume>(record.call))
    not_said_detached_.erase({record.disk, record.machine});
  if (std::holds_alternative<csi::NodeStageVolume>(record.call))
    said_staged_.emplace(record.disk, record.machine);
}

void Provider::work_on(const std::shared_ptr<Pending>& call, Fault fault) {
  using Kind = Fault::Kind;
  timers_.push_back(executor_.after(fault.delay, [this, call, fault] {
    const CallRecord& record = call->record;
    // A node's work dies with its plugin. What a controller has asked of the cloud goes on.
    const bool has_died = is_node_call(record) && (machines.at(record.machine)->boot != call->boot ||
                                                   (call->process.expired() && !call->agent.expired()));
    const bool is_done = !has_died && fault.kind != Kind::refused && fault.kind != Kind::pretended;
    const Answer outcome = is_done ? perform(record) : success_of(record.call);
    chronicle_.note("plugin", "{} {} on {} after {}: {}{}", record.rpc, record.disk, record.machine,
                    format_duration(fault.delay), is_done && outcome ? "done" : "not done",
                    fault.kind == Kind::none ? "" : fmt::format(" ({})", to_string(fault.kind)));
    if (is_done && !call->is_awaited()) chronicle_.count("a plugin acted after its caller had left");
    if (fault.kind == Kind::pretended && std::holds_alternative<csi::ControllerUnpublishVolume>(record.call))
      falsely_detached.emplace(record.disk, record.machine);
    if (fault.kind == Kind::repeated && !has_died) return work_on(call, {.delay = fault.delay});

    running_.erase(record.disk + "@" + record.machine);
    if (fault.kind == Kind::refused || fault.kind == Kind::denied)
      return call->answer(Failure{fault.code, "injected"});
    if (fault.kind == Kind::reply_lost || has_died) return;
    if (outcome) note_success(record);
    call->answer(outcome);
  }));
}

Answer Provider::perform(const CallRecord& record) {
  if (std::holds_alternative<csi::ListVolumes>(record.call)) {
    csi::VolumePage page;
    for (const auto& [disk, on] : attached) {
      page.volumes.push_back({.id = {disk}, .published_node_ids = std::vector(on.begin(), on.end())});
    }
    return csi::Reply(page);
  }
  ++changes;
  if (std::holds_alternative<csi::ControllerPublishVolume>(record.call))
    attached[record.disk].insert(record.machine);
  if (std::holds_alternative<csi::ControllerUnpublishVolume>(record.call)) detach(record);
  if (const auto* stage = std::get_if<csi::NodeStageVolume>(&record.call))
    return mount(record, stage->staging_path, false);
  if (const auto* unstage = std::get_if<csi::NodeUnstageVolume>(&record.call))
    return unmount(record, unstage->staging_path);
  if (const auto* unpublish = std::get_if<csi::NodeUnpublishVolume>(&record.call)) {
    return unmount(record, unpublish->target_path);
  }
  if (const auto* publish = std::get_if<csi::NodePublishVolume>(&record.call)) {
    const auto& table = machines.at(record.machine)->table;
    const auto staging = table.find(publish->staging_path);
    if (stages && staging == table.end()) return Failure{Code::failed_precondition, "not staged"};
    if (stages && staging->second.is_dead)
      return Failure{Code::internal, "transport endpoint is not connected"};
    return mount(record, publish->target_path, true);
  }
  return success_of(record.call);
}

Answer Provider::mount(const CallRecord& record, const std::string& path, bool is_target) {
  Mounts& machine = *machines.at(record.machine);
  if (attaches && !attached[record.disk].contains(record.machine))
    return Failure{Code::not_found, "no such device"};
  if (!machine.exists(is_target ? path.substr(0, path.rfind('/')) : path)) {
    chronicle_.violation("{} without a directory for {}", record.rpc, path);
  }
  for (const auto& [point, mount] : machine.table) {
    if (!is_target && !mount.is_target && mount.disk == record.disk && point != path) {
      chronicle_.violation("{} is staged twice on {}", record.disk, record.machine);
    }
  }
  const Mounts::Mount& made =
      machine.table.try_emplace(path, Mounts::Mount{record.disk, is_target}).first->second;
  if (made.is_dead && stumbles_over_dead_mounts)
    return Failure{Code::internal, "transport endpoint is not connected"};
  return csi::Reply(csi::Nothing());
}

Answer Provider::unmount(const CallRecord& record, const std::string& path) {
  Mounts& machine = *machines.at(record.machine);
  const auto gone = machine.table.extract(path);
  if (!gone) return csi::Reply(csi::Nothing());
  if (gone.mapped().is_target && !gone.mapped().is_dead && machine.is_in_use(path)) {
    chronicle_.violation("{} was unpublished under a task on {}", record.disk, record.machine);
  }
  const auto is_published = [&](const auto& entry) {
    return entry.second.disk == record.disk && entry.second.is_target;
  };
  if (!gone.mapped().is_target && std::ranges::any_of(machine.table, is_published)) {
    chronicle_.violation("{} was unstaged while published on {}", record.disk, record.machine);
  }
  return csi::Reply(csi::Nothing());
}

void Provider::detach(const CallRecord& record) {
  falsely_detached.erase({record.disk, record.machine});
  const auto is_of_disk = [&](const auto& entry) { return entry.second.disk == record.disk; };
  if (attached[record.disk].erase(record.machine) > 0 && !is_fenced(record) &&
      std::ranges::any_of(machines.at(record.machine)->table, is_of_disk)) {
    chronicle_.violation("{} was detached under a mount on {}", record.disk, record.machine);
  }
}

}  // namespace berth::sim
