#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "peers/council.hpp"
#include "support/fake_storage.hpp"
#include "world.hpp"

namespace berth::sim {

// A server's agent, and what its disk keeps from one to the next.
class ServerMachine final : private peers::Site {
 public:
  // `hosts` are those of all servers. If this is the only one, it has a database and no etcd.
  ServerMachine(World& world, std::string name, std::string host, Process::Clock clock,
                std::vector<std::string> hosts);
  ~ServerMachine() override { kill_agent(); }

  void start_agent(const server::Settings& settings);
  void kill_agent();
  // Kills the agent. With `whole`, the next one has another ID and no key either.
  void lose_etcd_data(bool whole);

  // Null while its agent is down.
  server::Server* server() { return server_ ? &*server_ : nullptr; }
  const std::string& host() const { return endpoint_.host; }
  const std::string& server_id() const { return record_.id; }
  uint64_t member_id() const { return member_data_.id; }
  replication::EtcdMember& etcd() { return *member_; }  // While its agent runs.
  // What its HTTP port does, without the way there.
  void handle(Request request, std::shared_ptr<Responder> responder);

  Process agent;
  testing::FakeDisk disk;
  std::optional<testing::FakeStorage> storage;

 private:
  peers::Settings peer_settings() const;

  Status save(const peers::Record& record) override;
  Result<std::string> key() override;
  Status replace_key(const std::string& key) override;
  std::string key_digest() override { return key_; }
  Status retire_database() override { return {}; }
  bool is_recovery_wanted() override { return false; }
  Status end_recovery() override { return {}; }
  Subscription resolve(const std::string& address,
                       std::function<void(std::vector<std::string>)> done) override;
  Result<replication::EtcdMember*> open_etcd(const std::string& server_id) override;
  std::vector<replication::EtcdMember*> members_to_keep() override { return {member_.get()}; }
  void route(const StringMap& /*addresses*/) override {}
  bool has_member_data() override { return member_data_.id != 0; }
  Status discard_member_data() override;
  Status start_member(const peers::MemberStart& start, std::function<void(std::string)> ended) override;
  void stop_member() override;

  World& world_;
  Endpoint endpoint_;
  std::vector<std::string> hosts_;
  std::unique_ptr<Dialer> dialer_;
  peers::Record record_;
  std::string key_;
  MemberData member_data_;
  std::unique_ptr<EtcdCluster::Member> member_;
  std::function<void(std::string)> member_ended_;
  api::Router router_;
  std::optional<server::Server> server_;
  std::optional<peers::Council> council_;
};

}  // namespace berth::sim
