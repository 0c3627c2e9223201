#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/dependencies.hpp"
#include "client/disk_transfers.hpp"
#include "client/lease/standing.hpp"
#include "client/settings.hpp"
#include "model/allocation.hpp"
#include "model/check_result.hpp"
#include "model/node.hpp"
#include "model/node_meta.hpp"

namespace berth::client {

class AllocTable;
class LeaseKeeper;
class LocalStore;
class Mounts;
class PluginHost;
class Session;
class SharedWatches;
class Voucher;

struct LocalAllocation {
  Ref<Allocation> allocation;  // With its job, and with the status and task states known here.
  std::string directory;       // Absolute. It appears when the first task is set up.
};

// A node: runs what the servers assign to it and reports back. Lives on the executor's thread.
// Destroying it leaves the tasks running, for the next client on the same storage to adopt.
class Client {
 public:
  // `node` describes the machine. The client adds its ID, its secret and the drivers.
  Client(Settings settings, Node node, Dependencies dependencies);
  ~Client();

  // Restores from storage, adopts the tasks and begins to dial. Call it once, before all else.
  Status start();

  const Node& node() const { return node_; }
  // Tells the server, if `change` changes anything.
  void update_node(const std::function<void(Node&)>& change);

  NodeMeta meta() const;
  // `done` runs once the change is durable. Only then does the server hear of it.
  void change_meta(const MetaChanges& changes, std::function<void(const Result<NodeMeta>&)> done);

  PluginHost& plugins() { return *plugins_; }

  Voucher& voucher() { return *voucher_; }
  LeaseTally lease_tally() const;

  // The address of the server that has accepted this node, or "".
  std::string connected_server() const;
  // False until a server has said so.
  bool cluster_has_acls() const;
  const std::vector<std::string>& known_servers() const;
  // Servers to try besides those of the settings, in place of any that were suggested before.
  void suggest_servers(const std::vector<std::string>& servers);

  // Has the server answer. Fails with 503 while there is none.
  void forward(Request request, std::shared_ptr<Responder> responder);

  // By full ID. Nothing once it has been collected.
  std::optional<LocalAllocation> find(const std::string& alloc_id) const;
  // All that find() would give.
  std::vector<Ref<Allocation>> allocations() const;

  // An empty `task` means every running task, and an empty `signal_name` SIGKILL.
  Status signal(const std::string& alloc_id, const std::string& task, const std::string& signal_name);

  // An empty `task` means every running task. `all_tasks` also runs finished ones again, in lifecycle order.
  Status restart(const std::string& alloc_id, const std::string& task, bool all_tasks);
  // Just after restart() has succeeded. `done` runs once the old runs have ended.
  void await_restart(const std::string& alloc_id, bool no_shutdown_delay, std::function<void()> done);

  // For exec and statistics. Good until the executor's next turn. Fails unless the task is running.
  Result<drivers::Run*> run_of(const std::string& alloc_id, const std::string& task) const;

  // Of its built-in services.
  Result<CheckResults> check_results(const std::string& alloc_id) const;

  DiskStanding disk_of(const std::string& alloc_id) const;

  // An allocation that holds the dynamic host volume and has not ended, or "".
  std::string user_of_volume(const std::string& volume_id) const;

  // Deletes the directory of one ended allocation, or of all. `done` runs later.
  void collect(const std::string& alloc_id, std::function<void(Status)> done);
  void collect_all(std::function<void(Status)> done);

  // Stops every task without shutdown delays, and starts no more. `done` runs once all are gone.
  void stop_all(std::function<void()> done);
  // After stop_all(): kills what is left, whatever its turn and its kill_timeout.
  void kill_all();

 private:
  std::unique_ptr<LeaseKeeper> make_lease_keeper();
  void describe_node();
  void connect();

  Settings settings_;
  Node node_;
  StringMap configured_meta_ = node_.meta;
  Dependencies dependencies_;
  Handler server_ = std::bind_front(&Client::forward, this);
  std::unique_ptr<PluginHost> plugins_;
  std::unique_ptr<LocalStore> store_;
  std::unique_ptr<LeaseKeeper> lease_;
  std::unique_ptr<Voucher> voucher_;
  std::unique_ptr<Mounts> mounts_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<SharedWatches> watches_;
  std::unique_ptr<AllocTable> allocations_;
  std::vector<Subscription> driver_watches_;
};

}  // namespace berth::client
