#pragma once

#include <map>
#include <vector>

#include "peers/membership.hpp"
#include "peers/rules.hpp"

namespace berth::peers {

// Knows etcd's members. On the server whose member leads, it also admits, promotes and removes them.
class Steward {
 public:
  Steward(const Table& table, replication::EtcdMember& etcd);

  void set_in_charge(bool is_in_charge);
  // Empty until etcd has told them.
  const std::vector<replication::Member>& members() const { return members_; }

  void admit(const std::string& server_id, replication::Answer<Admission> done);
  void inquire(const std::string& server_id, replication::Answer<Finding> done);
  // That it is no member is no error.
  void remove(const std::string& server_id, Done done);

 private:
  using Members = std::vector<replication::Member>;

  // Runs `then` with the members that a majority agrees on. It gets a place for its own call to etcd.
  void with_current_members(std::function<void(const Status&, const std::shared_ptr<Subscription>&)> then);
  Result<Admission> admission_to(const Members& members) const;
  void look_after(Duration pause);
  void take(Members members);
  void appoint();
  std::vector<Voter> voters() const;
  const replication::Member* find(const std::string& server_id) const;
  std::string name_of(const std::string& server_id) const;

  const Table& table_;
  replication::EtcdMember& etcd_;
  bool is_in_charge_ = false;
  bool is_removing_ = false;
  Instant began_;
  Instant learner_since_;
  Members members_;
  std::vector<std::weak_ptr<Subscription>> errands_;
  Subscription round_;
  Subscription end_of_errands_;
};

}  // namespace berth::peers
