#pragma once

#include <deque>
#include <string>
#include <vector>

#include "job_plan.hpp"
#include "machine.hpp"
#include "narrator.hpp"
#include "referee.hpp"
#include "server_machine.hpp"

namespace berth::sim {

struct Shape {
  int servers = 1;
  int machines = 2;
  bool attaches = true;  // These three are about the plugin.
  bool stages = true;
  bool lists = true;
  bool has_leases = false;     // With them, clocks also drift.
  bool shares_agents = false;  // Each server's agent is a client too.
};

// Servers, machines and a provider, with the volume "data". The referee looks at them after every callback.
class Cluster : public World {
 public:
  explicit Cluster(uint64_t seed, const Shape& shape, Chronicle::Reader reader = nullptr);
  ~Cluster();

  void start_servers();
  void kill_servers();
  // The server that may write now, or null. Another may not know yet that it has been deposed.
  ServerMachine* leader();
  const store::State& state() { return leading().context().state(); }

  // These are for a single server.
  // A snapshot's file, of a state that has become durable. Empty if it was undone instead.
  std::string save();
  // Both wait until the restore is durable. The second first puts an empty server in this one's place.
  void restore(const std::string& file);
  void restore_on_fresh_server(const std::string& file);
  void reincarnate_from(const testing::FakeDisk& older);
  void end_roll_call();

  Machine& add_machine();
  Machine& machine(size_t number) { return machines.at(number - 1); }
  // All that it sends or is sent vanishes, and nobody is told.
  void cut_off(const Machine& machine) { network.isolate(machine.name()); }
  void cut_off_from_servers(const Machine& machine);
  void reconnect(const Machine& machine) { network.unblock(machine.name()); }

  // Its disk is "vol-ID", unless another is named. It offers every mode.
  void add_volume(const std::string& id, const std::string& disk = "");
  void change_volume(const std::string& id, const std::function<void(CsiVolume&)>& change);
  Ref<CsiVolume> volume(const std::string& id = "data");

  // None of these waits, and requests are lost while there is no leader.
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

  const Shape shape;
  server::Settings settings;  // For the next start of a server.
  std::deque<ServerMachine> servers;
  std::deque<Machine> machines;
  Referee referee{*this};
  std::function<void()> on_new_state;  // Of the leader. May be empty.

 private:
  server::Server& leading();
  Process::Clock draw_clock();
  Status await(const std::function<void(std::function<void(Status)>)>& begin);

  Narrator narrator_{chronicle};
  int64_t revision_seen_ = 0;
  std::string leaders_id_;  // As etcd had it at that revision.
  const ServerMachine* leader_seen_ = nullptr;
  uint64_t index_seen_ = 0;
};

// From "PUT /v1/jobs".
Request request_for(std::string_view line, std::string body = "");

}  // namespace berth::sim
