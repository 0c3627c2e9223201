#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "backstop.hpp"
#include "client/fakes.hpp"
#include "client/identity_backup.hpp"
#include "client/lease/peers.hpp"
#include "provider.hpp"

namespace berth::sim {

inline constexpr std::string_view plugin_id = "cloud";

// A task that is running with a volume.
struct User {
  std::string alloc_id;
  std::string job_id;
  std::string machine;
  std::string disk;
  bool writes = false;
};

// One machine with a client, its tasks and an instance of the provider's plugin. Tasks outlive the agent.
class Machine final : private Dialer, private client::IdentityBackup, private client::Peers {
 public:
  Machine(std::string name, Executor& executor, Random& random, Provider& provider);

  void start_agent();
  void kill_agent();
  void power_off();
  void restart_plugin();
  // As with FUSE, where the plugin's mounts die with it.
  void kill_plugin_and_mounts();
  // Kills the agent, and loses all that it has stored but its identity.
  void lose_database();

  // While it is cut off, all that it sends or is sent vanishes, and nobody is told.
  void cut_off(bool is_cut);
  // The same, but it and the other machines still reach each other.
  void cut_off_from_server();

  // Those that are frozen use nothing. Also notes a violation for each task that has begun on a bare
  // directory.
  std::vector<User> users();
  void crash_tasks();

  bool is_on() const { return is_on_; }
  bool has_agent() const { return client_ != nullptr; }
  client::LeaseTally lease_tally() const { return client_->lease_tally(); }
  bool is_cut_off() const { return is_cut_; }
  const std::string& name() const { return name_; }
  const std::string& node_id() const { return node_id_; }

  std::function<void(std::unique_ptr<Link>)> server;  // Empty while it is down.
  // Finds a machine by its name. While it is empty, the next agent is of a release without leases.
  std::function<Machine&(const std::string& name)> neighbour;
  Duration peer_latency = 1ms;  // Of the answers that it gets from the others.
  Backstop backstop;
  client::testing::FakeHost host;
  Mounts mounts;
  testing::FakeDisk disk;
  std::unique_ptr<testing::FakeStorage> storage;

 private:
  Subscription dial(const std::string& address,
                    std::function<void(Result<std::unique_ptr<Link>>)> done) override;

  Subscription ask(const Peer& peer, Request request, Duration timeout,
                   std::function<void(Result<Response>)> done) override;

  std::optional<client::NodeCredentials> load() const override { return credentials_; }
  Status save(const client::NodeCredentials& credentials) override;

  std::optional<client::NodeCredentials> credentials_;
  std::string name_;
  std::string node_id_;
  Executor& executor_;
  Random& random_;
  Provider& provider_;
  bool is_on_ = true;
  bool is_cut_ = false;
  bool is_isolated_ = false;  // From the other machines too.
  std::shared_ptr<bool> cable_is_whole_ = std::make_shared<bool>(true);
  std::shared_ptr<bool> agent_;
  std::map<std::string, std::vector<User>> users_of_run_;
  api::Router router_;
  std::unique_ptr<client::Client> client_;
};

}  // namespace berth::sim
