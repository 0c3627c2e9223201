#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/surroundings.hpp"
#include "etcd/process.hpp"
#include "net/switchboard.hpp"
#include "peers/site.hpp"
#include "runtime/crypto.hpp"

namespace berth::agent {

// A server's directory, its etcd member or the way to an external etcd, and its switchboard.
class ServerSite final : public peers::Site {
 public:
  explicit ServerSite(const Surroundings& around);

  // The stored one, or a new one that has not been saved.
  Result<peers::Record> load_record() const;
  bool has_database() const;
  // With `is_kept` false, it is one that stores nothing.
  Result<Storage*> open_database(bool is_kept);
  const Ref<Crypto>& crypto() const { return crypto_; }
  // Finds the faults in the etcd block that need not wait for other servers.
  Status check_etcd() const;
  // A connection from another server's member.
  void admit(Descriptor socket);

  Status save(const peers::Record& record) override;
  Result<std::string> key() override;
  Status replace_key(const std::string& key) override;
  std::string key_digest() override;
  Status retire_database() override;
  bool is_recovery_wanted() override { return is_recovery_wanted_; }
  Status end_recovery() override;
  Subscription resolve(const std::string& address,
                       std::function<void(std::vector<std::string>)> done) override;
  Result<replication::EtcdMember*> open_etcd(const std::string& server_id) override;
  std::vector<replication::EtcdMember*> members_to_keep() override;
  void route(const StringMap& addresses) override;
  bool has_member_data() override;
  Status discard_member_data() override;
  Status start_member(const peers::MemberStart& start, std::function<void(std::string)> ended) override;
  void stop_member() override;

 private:
  std::string path_of(std::string_view name) const;
  Result<std::string> find_program() const;

  const Surroundings& around_;
  const config::ServerConfig& config_;
  Ref<Crypto> crypto_;
  bool is_recovery_wanted_;
  std::string server_id_;
  std::unique_ptr<Storage> database_;
  std::unique_ptr<net::Switchboard> switchboard_;
  std::unique_ptr<etcd::Process> member_;
  std::unique_ptr<replication::EtcdMember> etcd_;
  std::vector<std::unique_ptr<replication::EtcdMember>> kept_;
};

}  // namespace berth::agent
