#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "backstop.hpp"
#include "client/fakes.hpp"
#include "client/identity_backup.hpp"
#include "client/lease/peers.hpp"
#include "world.hpp"

namespace berth::sim {

inline constexpr std::string_view plugin_id = "cloud";
inline constexpr int64_t machine_memory_mb = 4000;
inline constexpr int dynamic_ports_per_machine = 4;  // So few that they are soon given again.

// A task that is running with a volume.
struct User {
  std::string alloc_id;
  std::string job_id;
  std::string machine;
  std::string disk;
  bool writes = false;
};

// One machine with a client, its tasks and an instance of the provider's plugin. Tasks outlive the agent.
class Machine final : private client::IdentityBackup, private client::Peers {
 public:
  using Task = client::testing::FakeProcess;

  Machine(World& world, std::string name, Process::Clock clock, client::Settings settings);
  ~Machine() override { kill_agent(); }

  void start_agent();
  void kill_agent();
  void power_off();
  void restart_plugin();
  // As with FUSE, where the plugin's mounts die with it.
  void kill_plugin_and_mounts();
  // Kills the agent, and loses all that it has stored but its identity.
  void lose_database();
  void crash_tasks();

  // Those that have not ended, frozen or not.
  const std::vector<Task*>& live_tasks();
  // Those that are frozen use nothing.
  std::vector<User> users();

  bool is_on() const { return is_on_; }
  bool has_agent() const { return client_ != nullptr; }
  client::LeaseTally lease_tally() const { return client_->lease_tally(); }
  const std::string& name() const { return agent.name(); }
  const std::string& node_id() const { return node_id_; }

  Process agent;
  bool keeps_leases = false;  // Otherwise the next agent is of a release without them.
  Backstop backstop;
  client::testing::FakeHost host;
  Mounts mounts;
  testing::FakeDisk disk;
  std::unique_ptr<testing::FakeStorage> storage;

 private:
  void note_start(Task& task);

  Subscription ask(const Peer& peer, Request request, Duration timeout,
                   std::function<void(Result<Response>)> done) override;

  std::optional<client::NodeCredentials> load() const override { return credentials_; }
  Status save(const client::NodeCredentials& credentials) override;

  World& world_;
  Endpoint endpoint_;
  client::Settings settings_;
  std::unique_ptr<Dialer> dialer_;
  std::optional<client::NodeCredentials> credentials_;
  std::string node_id_;
  bool is_on_ = true;
  size_t tasks_seen_ = 0;
  std::vector<Task*> live_tasks_;
  std::map<std::string, std::vector<User>> users_of_run_;
  api::Router router_;
  std::unique_ptr<client::Client> client_;
};

}  // namespace berth::sim
