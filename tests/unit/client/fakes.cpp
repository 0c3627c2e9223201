#include "fakes.hpp"

#include <csignal>
#include <utility>

#include "model/job_defaults.hpp"

namespace berth::client::testing {
namespace {

using drivers::RunEnd;

RunEnd killed_by(int signal) {
  return {.exit_code = 128 + signal, .signal = signal};
}

class FakeRun final : public drivers::Run {
 public:
  FakeRun(Executor& executor, Executor& shim, FakeProcess* process, bool is_stubborn,
          drivers::RunCallbacks callbacks)
      : executor_(executor),
        shim_(shim),
        process_(process),
        is_stubborn_(is_stubborn),
        callbacks_(std::move(callbacks)) {
    if (process_ != nullptr) process_->changed = lifetime_.guard([this] { look_soon(); });
    look_soon();
  }

  void signal(int number) override { process_->signals.push_back(number); }

  void stop(int number, Duration timeout) override {
    if (process_ == nullptr || process_->end || process_->kill_timeout) return;
    signal(number);
    process_->kill_timeout = timeout;
    process_->killer =
        shim_.after(is_stubborn_ ? timeout : 0s, [process = process_, number, resists = is_stubborn_] {
          FakeHost::end(*process, killed_by(resists ? SIGKILL : number));
        });
  }

  std::unique_ptr<drivers::CommandRun> exec(drivers::Command command,
                                            drivers::CommandCallbacks callbacks) override {
    process_->commands.push_back(std::move(command));
    return process_->answer_command ? process_->answer_command(std::move(callbacks)) : nullptr;
  }

  void locate(std::function<void(Result<drivers::OwnNetwork>)> done) override {
    locating_ = executor_.after(
        10ms, lifetime_.guard([this, done = std::move(done)] { done(process_->own_network); }));
  }

  void move_to_cores(std::vector<int> cores) override {
    process_->launch.limits.shared_cores = std::move(cores);
  }

  void measure(std::function<void(Result<drivers::Usage>)> done) override {
    executor_.post(lifetime_.guard([this, done = std::move(done)] { done(process_->usage); }));
  }

 private:
  void look_soon() {
    executor_.post(lifetime_.guard([this] { look(); }));
  }

  void look() {
    const std::optional<RunEnd> end =
        process_ != nullptr ? process_->end : RunEnd{RunEnd::Kind::never_launched};
    const bool has_run = !end || end->kind == RunEnd::Kind::exited || end->kind == RunEnd::Kind::vanished;
    if (has_run && callbacks_.started) {
      look_soon();
      std::exchange(callbacks_.started, nullptr)(process_->started_at);
    } else if (end && callbacks_.ended) {
      std::exchange(callbacks_.ended, nullptr)(*end);
    }
  }

  Executor& executor_;
  Executor& shim_;
  FakeProcess* process_;
  bool is_stubborn_;
  drivers::RunCallbacks callbacks_;
  Subscription locating_;
  Lifetime lifetime_;
};

}  // namespace

DriverInfo FakeHost::fingerprint() const {
  return {.attributes = {{"driver.fake", "1"}}, .detected = true, .healthy = true};
}

std::optional<Subscription> FakeHost::pull(const RawJson& config, const drivers::PullCallbacks& callbacks) {
  const int number = pulls.empty() ? 0 : pulls.rbegin()->first + 1;
  pulls[number] = {config, callbacks};
  return Subscription([this, number] { pulls.erase(number); });
}

std::unique_ptr<drivers::Run> FakeHost::start(drivers::Launch launch, drivers::RunCallbacks callbacks) {
  FakeProcess& process = *processes_.emplace_back(std::make_unique<FakeProcess>());
  process.launch = std::move(launch);
  process.started_at = executor_.wall_time();
  process.end = short_lived.contains(process.launch.task) ? RunEnd() : start_failure;
  return adopt(process.launch.run_id, std::move(callbacks));
}

std::unique_ptr<drivers::Run> FakeHost::adopt(const std::string& run_id, drivers::RunCallbacks callbacks) {
  FakeProcess* found = nullptr;
  for (const auto& process : processes_) {
    if (process->launch.run_id == run_id && !process->forgotten) found = process.get();
  }
  const bool is_stubborn = found != nullptr && stubborn.contains(found->launch.task);
  return std::make_unique<FakeRun>(executor_, shims_, found, is_stubborn, std::move(callbacks));
}

void FakeHost::forget(const std::string& run_id) {
  for (const auto& process : processes_) {
    if (process->launch.run_id != run_id) continue;
    BERTH_ASSERT(process->end.has_value());
    process->forgotten = true;
  }
}

std::vector<std::string> FakeHost::known_runs() const {
  std::vector<std::string> ids;
  for (const auto& process : processes_) {
    if (!process->forgotten) ids.push_back(process->launch.run_id);
  }
  return ids;
}

void FakeHost::create(const std::string& alloc_id, const std::string&, const std::string&, Done done) {
  directories.insert(alloc_id);
  executor_.post([done = std::move(done)] { done({}); });
}

void FakeHost::hold_secrets(const std::string& alloc_id, const std::string&, int size_mb, Done done) {
  secrets_mb[alloc_id] = size_mb;
  executor_.post([done = std::move(done)] { done({}); });
}

void FakeHost::write_file(const std::string& alloc_id, const std::string& task, const std::string& path,
                          std::string content, Done done) {
  files[fmt::format("{}/{}/{}", alloc_id, task, path)] = std::move(content);
  executor_.post([done = std::move(done)] { done({}); });
}

void FakeHost::release(const std::string& alloc_id, Done done) {
  if (!release_fault) secrets_mb.erase(alloc_id);
  executor_.post(
      [done = std::move(done), status = release_fault ? Status(*release_fault) : Status()] { done(status); });
}

std::vector<std::string> FakeHost::holders() const {
  std::vector<std::string> ids;
  for (const auto& [id, size] : secrets_mb) {
    ids.push_back(id);
  }
  return ids;
}

void FakeHost::measure(std::function<void(DiskUse)> done) {
  const auto count = static_cast<double>(directories.size());
  const DiskUse use{count * use_per_directory.bytes, count * use_per_directory.inodes};
  executor_.post([done = std::move(done), use] { done(use); });
}

void FakeHost::remove(const std::string& alloc_id, Done done) {
  if (!removal_fault) directories.erase(alloc_id);
  executor_.post(
      [done = std::move(done), status = removal_fault ? Status(*removal_fault) : Status()] { done(status); });
}

FakeProcess& FakeHost::process(const std::string& task) {
  FakeProcess* latest = nullptr;
  for (const auto& process : processes_) {
    if (process->launch.task == task) latest = process.get();
  }
  BERTH_ASSERT(latest != nullptr);
  return *latest;
}

void FakeHost::exit(const std::string& task, int code) {
  end(process(task), {.exit_code = code, .time = executor_.wall_time()});
}

void FakeHost::end(FakeProcess& process, RunEnd end) {
  if (process.end) return;
  process.end = std::move(end);
  if (process.changed) process.changed();
}

void FakeHost::lose_power() {
  for (const auto& process : processes_) {
    end(*process, {.kind = RunEnd::Kind::vanished, .problem = "power"});
  }
}

std::vector<std::string> FakeHost::starts() const {
  std::vector<std::string> names;
  for (const auto& process : processes_) {
    names.push_back(process->launch.task);
  }
  return names;
}

std::vector<std::string> FakeHost::alive() const {
  std::vector<std::string> names;
  for (const auto& process : processes_) {
    if (!process->end) names.push_back(process->launch.task);
  }
  return names;
}

void FakeServer::accept(std::unique_ptr<Link> link) {
  protocol::Channel::Callbacks callbacks{
      .received = [this](const protocol::Message& message) { receive(message); },
      .requested = [this](const Request& request, const auto& responder) { api(request, responder); },
      .closed = [this](const Error&) { hang_up(); },
  };
  channel_ = std::make_unique<protocol::Channel>(std::move(link), std::move(callbacks));
}

void FakeServer::send(const protocol::Message& message) {
  if (channel_ && !silent) channel_->send(message);
}

void FakeServer::assign(Allocation alloc) {
  alloc.modify_index = alloc.alloc_modify_index = ++index;
  allocations[alloc.id] = alloc;
  send(protocol::Assignments{.index = index, .allocations = {share(std::move(alloc))}});
}

void FakeServer::stop(const std::string& alloc_id) {
  Allocation alloc = allocations.at(alloc_id);
  alloc.desired_status = DesiredStatus::stop;
  assign(std::move(alloc));
}

void FakeServer::remove(const std::string& alloc_id) {
  allocations.erase(alloc_id);
  send(protocol::Assignments{.index = ++index, .removed = {alloc_id}});
}

void FakeServer::receive(const protocol::Message& message) {
  if (const auto* hello = std::get_if<protocol::Hello>(&message)) {
    hellos.push_back(*hello);
    send(protocol::Welcome{.cluster_id = cluster_id, .heartbeat_ttl = 10s});
    protocol::Assignments all{.index = index, .complete = true};
    for (const auto& [id, alloc] : allocations) {
      all.allocations.push_back(share(alloc));
    }
    send(all);
  } else if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&message)) {
    send(protocol::HeartbeatAck{heartbeat->sequence, 10s});
  } else if (const auto* batch = std::get_if<protocol::Reports>(&message)) {
    for (const protocol::AllocReport& report : batch->allocations) {
      if (silent || !report_fault.empty()) break;
      if (on_report) on_report(report);
      reports[report.id] = report;
      const auto known = allocations.find(report.id);
      if (known != allocations.end() && !has_ended(known->second))
        known->second.client_status = report.client_status;
    }
    send(protocol::ReportsAck{batch->sequence, report_fault});
  }
}

World::World() {
  set_reachable(true);
}

Status World::boot() {
  storage = std::make_unique<FakeStorage>(executor, disk);
  client = std::make_unique<Client>(
      settings, node,
      Dependencies{.executor = executor,
                   .random = random,
                   .storage = *storage,
                   .dialer = dialer,
                   .directories = host,
                   .drivers = {&host},
                   .host_environment = {{"HOME", "/root"}, {"VAULT_TOKEN", "secret"}},
                   .boot_id = boot_id,
                   .api = [](const Request&, const auto& to) { to->send({}); },
                   .identity_backup = identity_backup,
                   .disk_transfers = disk_transfers,
                   .plugin_sites = plugin_sites,
                   .task_files = task_files,
                   .vault = vault,
                   .prober = prober,
                   .consul = consul,
                   .csi_volumes_dir = "/state/node",
                   .to_release = {&host}});
  return client->start();
}

void World::crash() {
  client.reset();
  storage.reset();
}

void World::set_reachable(bool reachable) {
  dialer.accept = nullptr;
  if (reachable) dialer.accept = [this](std::unique_ptr<Link> link) { server.accept(std::move(link)); };
  if (!reachable) server.hang_up();
}

const TaskState& World::task(const std::string& name, const std::string& alloc_id) {
  return server.reports[alloc_id].task_states[name];
}

std::vector<std::string> World::event_types(const std::string& name, const std::string& alloc_id) {
  std::vector<std::string> types;
  for (const TaskEvent& event : task(name, alloc_id).events) {
    types.push_back(event.type);
  }
  return types;
}

Task make_task(std::string name, std::string hook, bool sidecar) {
  Task task{.name = std::move(name), .driver = "fake"};
  task.restart_policy = {.interval = 10min, .attempts = 2, .delay = 10s, .mode = "fail"};
  if (!hook.empty()) task.lifecycle = {std::move(hook), sidecar};
  return task;
}

Allocation make_alloc(std::string id, std::string type, TaskGroup group, uint64_t job_index) {
  group.name = "app";
  // Jobs that differ need names that differ, and a test's first task tells them apart.
  const std::string job_id = "job-" + group.tasks.front().name;
  Job job{.id = job_id, .type = std::move(type), .task_groups = {std::move(group)}};
  apply_defaults(job);
  job.job_modify_index = job_index;
  Allocation alloc{.id = std::move(id),
                   .namespace_ = "default",
                   .name = job_id + ".app[3]",
                   .job_id = job_id,
                   .task_group = "app"};
  alloc.allocated_resources = share(AllocatedResources());
  link_job(alloc, share(std::move(job)));
  return alloc;
}

Allocation make_alloc(std::string id, std::string type, std::vector<Task> tasks) {
  return make_alloc(std::move(id), std::move(type), TaskGroup{.tasks = std::move(tasks)});
}

}  // namespace berth::client::testing
