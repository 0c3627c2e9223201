#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/client.hpp"
#include "protocol/channel.hpp"
#include "support/fake_executor.hpp"
#include "support/fake_link.hpp"
#include "support/fake_storage.hpp"

namespace berth::client::testing {

using berth::testing::FakeDialer;
using berth::testing::FakeDisk;
using berth::testing::FakeExecutor;
using berth::testing::FakeStorage;

// What a shim knows. It outlives the client.
struct FakeProcess {
  drivers::Launch launch;
  std::optional<drivers::RunEnd> end;
  std::vector<int> signals;
  std::vector<drivers::Command> commands;
  drivers::Usage usage;
  std::function<std::unique_ptr<drivers::CommandRun>(drivers::CommandCallbacks)> answer_command;
  Result<drivers::OwnNetwork> own_network = drivers::OwnNetwork();
  std::optional<Duration> kill_timeout;
  Timestamp started_at;
  bool forgotten = false;
  std::function<void()> changed;
  Subscription killer;
};

// A machine's processes and directories.
class FakeHost final : public drivers::Driver, public Directories {
 public:
  explicit FakeHost(Executor& executor) : FakeHost(executor, executor) {}
  FakeHost(Executor& agent, Executor& shims) : executor_(agent), shims_(shims) {}

  std::string_view name() const override { return driver_name; }
  drivers::FileView file_view() const override { return view; }
  DriverInfo fingerprint() const override;
  std::optional<Subscription> pull(const RawJson& config, const drivers::PullCallbacks& callbacks) override;
  std::unique_ptr<drivers::Run> start(drivers::Launch launch, drivers::RunCallbacks callbacks) override;
  std::unique_ptr<drivers::Run> adopt(const std::string& run_id, drivers::RunCallbacks callbacks) override;
  void forget(const std::string& run_id) override;
  std::vector<std::string> known_runs() const override;

  std::string root_of(const std::string& alloc_id) const override { return "/allocs/" + alloc_id; }
  void create(const std::string& alloc_id, const std::string& task, const std::string& user,
              Done done) override;
  void hold_secrets(const std::string& alloc_id, const std::string& task, int size_mb, Done done) override;
  void write_file(const std::string& alloc_id, const std::string& task, const std::string& path,
                  std::string content, Done done) override;
  void release(const std::string& alloc_id, Done done) override;
  std::vector<std::string> holders() const override;
  void remove(const std::string& alloc_id, Done done) override;
  void measure(std::function<void(DiskUse)> done) override;

  // The latest run of a task of that name.
  FakeProcess& process(const std::string& task);
  void exit(const std::string& task, int code);
  static void end(FakeProcess& process, drivers::RunEnd end);
  void lose_power();

  // Names of tasks, in the order of their starts.
  std::vector<std::string> starts() const;
  std::vector<std::string> alive() const;
  const std::vector<std::unique_ptr<FakeProcess>>& processes() const { return processes_; }

  struct Pull {
    RawJson config;
    drivers::PullCallbacks callbacks;
  };

  std::string driver_name = "fake";
  std::map<int, Pull> pulls;  // Those whose subscriptions last, oldest first. A test ends them.
  drivers::FileView view = drivers::FileView::host;
  std::set<std::string> stubborn;     // Tasks that ignore their kill signal.
  std::set<std::string> short_lived;  // Tasks that succeed at once.
  std::optional<drivers::RunEnd> start_failure;
  std::set<std::string> directories;
  std::map<std::string, int> secrets_mb;     // By allocation.
  std::map<std::string, std::string> files;  // By ALLOCATION/TASK/PATH.
  DiskUse use_per_directory;
  std::optional<Error> release_fault;
  std::optional<Error> removal_fault;

 private:
  Executor& executor_;
  Executor& shims_;
  std::vector<std::unique_ptr<FakeProcess>> processes_;
};

// Hands out the allocations that a test gives it, and keeps the reports.
class FakeServer {
 public:
  void accept(std::unique_ptr<Link> link);
  void hang_up() { channel_.reset(); }
  void send(const protocol::Message& message);

  void assign(Allocation alloc);
  void stop(const std::string& alloc_id);
  void remove(const std::string& alloc_id);

  std::string cluster_id = "cluster";
  uint64_t index = 1;
  bool silent = false;
  std::string report_fault;
  Handler api = [](const Request& request, const auto& responder) {
    responder->send({.body = request.target});
  };
  std::map<std::string, Allocation> allocations;

  std::vector<protocol::Hello> hellos;
  std::map<std::string, protocol::AllocReport> reports;
  std::function<void(const protocol::AllocReport&)> on_report;

 private:
  void receive(const protocol::Message& message);

  std::unique_ptr<protocol::Channel> channel_;
};

// One client that can crash, with a machine and a server that do not.
struct World {
  World();

  Status boot();
  void crash();
  void set_reachable(bool reachable);
  void run(Duration time = 200ms) { executor.advance(time); }

  ClientStatus status(const std::string& alloc_id = "a1") { return server.reports[alloc_id].client_status; }
  const TaskState& task(const std::string& name = "main", const std::string& alloc_id = "a1");
  std::vector<std::string> event_types(const std::string& name = "main", const std::string& alloc_id = "a1");

  Settings settings{.servers = {"one:4647"}};
  Node node{.name = "n1", .datacenter = "dc1", .meta = {{"rack", "r7"}}};
  std::string boot_id = "boot-1";
  FakeExecutor executor;
  SeededRandom random{1};
  FakeDisk disk;
  FakeHost host{executor};
  FakeServer server;
  FakeDialer dialer{executor};
  DiskTransfers* disk_transfers = nullptr;
  IdentityBackup* identity_backup = nullptr;
  PluginSites* plugin_sites = nullptr;
  Prober* prober = nullptr;
  ServiceRegistry* consul = nullptr;
  TaskFiles* task_files = nullptr;
  VaultService* vault = nullptr;
  std::unique_ptr<FakeStorage> storage;
  std::unique_ptr<Client> client;
};

// With two restarts, ten seconds apart, in mode "fail".
Task make_task(std::string name = "main", std::string hook = "", bool sidecar = false);
Allocation make_alloc(std::string id, std::string type, TaskGroup group, uint64_t job_index = 1);
Allocation make_alloc(std::string id, std::string type, std::vector<Task> tasks);

}  // namespace berth::client::testing
