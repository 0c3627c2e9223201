#pragma once

#include <functional>
#include <string>
#include <vector>

#include "peers/card.hpp"
#include "replication/etcd.hpp"

namespace berth::peers {

// How an etcd member begins. With its data in place, only `is_recovery` counts.
struct MemberStart {
  std::string cluster;
  std::vector<std::string> members;  // Alone, it founds the cluster.
  bool is_recovery = false;          // It drops all the others from its data.
};

// A server's machine, as far as its place among the others needs it.
class Site {
 public:
  virtual ~Site() = default;

  // Returns once it would survive a power cut.
  virtual Status save(const Record& record) = 0;

  // The wrapping key, which is made if there is none.
  virtual Result<std::string> key() = 0;
  virtual Status replace_key(const std::string& key) = 0;
  // Empty if there is no key.
  virtual std::string key_digest() = 0;

  // Closes the database and puts it aside.
  virtual Status retire_database() = 0;

  // An operator has asked that this server go on without the others.
  virtual bool is_recovery_wanted() = 0;
  virtual Status end_recovery() = 0;

  // Gives every address that host:port has, or none.
  virtual Subscription resolve(const std::string& address,
                               std::function<void(std::vector<std::string>)> done) = 0;

  // This server's own member, or else any of the external cluster's. It lasts as long as the site.
  virtual Result<replication::EtcdMember*> open_etcd(const std::string& server_id) = 0;
  // Those that this server is to compact and defragment. Only after open_etcd().
  virtual std::vector<replication::EtcdMember*> members_to_keep() = 0;

  // The rest is for a server that runs its own member, after open_etcd().

  // Where the member reaches the others: serf addresses by server ID.
  virtual void route(const StringMap& addresses) = 0;
  virtual bool has_member_data() = 0;
  virtual Status discard_member_data() = 0;
  // `ended` runs once, later, when its process has ended, however that came about.
  virtual Status start_member(const MemberStart& start, std::function<void(std::string how)> ended) = 0;
  // Gently at first, so that it hands over etcd's leadership. It ends within a few seconds.
  virtual void stop_member() = 0;
};

}  // namespace berth::peers
