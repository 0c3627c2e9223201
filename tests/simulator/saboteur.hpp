#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "cluster.hpp"
#include "weather.hpp"

namespace berth::sim {

// Breaks machines, agents and the network, and mends each fault after a time of its own. A run has only some
// kinds of fault, since with all at once nothing would get far.
class Saboteur {
 public:
  // With `spares_databases`, no client loses its own.
  Saboteur(Cluster& cluster, Weather& weather, bool spares_databases);

  void strike();
  // Takes a machine with a volume from the servers, for long enough to be fenced by time.
  void silence_holder();
  // Mends everything for good, and waits for paused agents to go on.
  void heal();
  // A fenced node that has lost its database, and has been purged, leaves its mounts to the operator.
  void reboot_those_with_unrecorded_mounts();

 private:
  // What runs on one machine. With both, they are one agent.
  struct Target {
    Machine* client = nullptr;
    ServerMachine* server = nullptr;

    const std::string& host() const { return client != nullptr ? client->name() : server->host(); }
  };

  struct Kind {
    std::string_view name;
    bool is_for_server;
    void (Saboteur::*strike)(Target, Duration);
  };

  struct Forgetful {
    Machine* machine = nullptr;
    uint64_t joined_at = 0;
  };

  static const std::vector<Kind> all_kinds;

  Target choose_client(bool prefers_holder);
  Target choose_server();
  Target target_of(Machine& machine);
  std::vector<Target> all_targets();
  void apply(const Kind& kind, Target target, Duration length);
  Duration draw_length();
  void later(Duration delay, std::function<void()> mend);
  void start(Target target);
  void install_fence_command();

  void kill(Target target, Duration length);
  void kill_all_servers(Target target, Duration length);
  void pause(Target target, Duration length);
  void power_off(Target target, Duration length);
  void power_off_and_fence(Target target, Duration length);
  void isolate(Target target, Duration length);
  void isolate_one_way(Target target, Duration length);
  void cut_from_servers(Target target, Duration length);
  void cut_from_some(Target target, Duration length);
  void slow_down(Target target, Duration length);
  void fail_disk(Target target, Duration length);
  void slow_disk(Target target, Duration length);
  void lose_database(Target target, Duration length);
  void restart_plugin(Target target, Duration length);
  void kill_plugin_and_mounts(Target target, Duration length);
  void crash_tasks(Target target, Duration length);
  void purge(Target target, Duration length);
  void depose(Target target, Duration length);
  void lose_etcd_data(Target target, Duration length);
  void change_lease_length(Target target, Duration length);

  void reconnect_after(Duration length, Target target);
  static std::vector<testing::FakeStorage*> disks_of(Target target);

  Cluster& cluster_;
  Weather& weather_;
  bool spares_databases_;
  std::vector<Kind> kinds_;
  std::vector<Forgetful> forgetful_;
  std::deque<Subscription> mends_;
};

}  // namespace berth::sim
