#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "machine.hpp"
#include "server/server.hpp"

namespace berth::sim {

struct JobPlan {
  std::string id = "db";
  std::vector<std::string> volumes = {"data"};
  std::string mode = "single-node-writer";
  bool read_only = false;
  int count = 1;
  std::string machine;  // Empty for any.
  std::string type = "service";
  int version = 1;
  std::string in_task;  // More HCL.
  std::string in_group;
};

// A server, machines and a provider. After every callback of any of them it checks that no disk has two
// writers where one is allowed, and that none is used where it is not attached.
class Cluster {
 public:
  explicit Cluster(uint64_t seed = 1, int machines = 2, bool attaches = true, bool stages = true,
                   bool with_leases = false);

  void start_server();
  void kill_server();
  bool has_server() const { return server_.has_value(); }
  const store::State& state() const { return server_->context().state(); }

  // A snapshot's file, of a state that has become durable. Empty if it was undone instead.
  std::string save();
  // Both wait until the restore is durable. The second first puts an empty server in this one's place.
  void restore(const std::string& file);
  void restore_on_fresh_server(const std::string& file);
  void reincarnate_from(const testing::FakeDisk& older);
  const testing::FakeDisk& server_disk() const { return disk_; }
  void end_roll_call();
  Machine& add_machine();

  // Its disk is "vol-ID", unless another is named. It offers every mode.
  void add_volume(const std::string& id, const std::string& disk = "");
  void change_volume(const std::string& id, const std::function<void(CsiVolume&)>& change);
  Ref<CsiVolume> volume(const std::string& id = "data") const;

  // None of these waits, and all are lost while the server is down.
  void request(std::string_view line, std::string body = "");
  void submit(const JobPlan& plan);
  Result<std::string> fence(const Machine& machine);
  Result<std::string> detach(const std::string& volume_id, const Machine& machine, bool force = false);

  void step();
  void run(Duration time);
  // False if `condition` has not come about within `limit`.
  bool run_until(const std::function<bool()>& condition, Duration limit = 1min);

  std::vector<User> users();
  // "JOB@MACHINE" for each.
  std::vector<std::string> who();
  // Whatever is still claimed, attached, mounted or recorded anywhere.
  std::vector<std::string> leftovers() const;

  Machine& machine(size_t number) { return machines.at(number - 1); }

  server::Settings settings;  // For the next start of the server.
  testing::FakeExecutor executor;
  SeededRandom random;
  Provider provider{executor};
  std::deque<Machine> machines;
  std::optional<testing::FakeStorage> storage;

 private:
  void check_users();
  void note_fences();
  Status await(const std::function<void(std::function<void(Status)>)>& begin);
  void open_to(Machine& machine);

  std::map<std::string, std::string> mode_of_job_;
  std::set<std::pair<std::string, std::string>>
      fenced_;  // Disks, and machines that have yet to unmount them.
  testing::FakeDisk disk_;
  std::optional<server::Server> server_;
  api::Router router_;
};

}  // namespace berth::sim
