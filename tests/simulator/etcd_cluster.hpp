#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "chronicle.hpp"
#include "network.hpp"
#include "peers/site.hpp"
#include "support/fake_etcd.hpp"

namespace berth::sim {

// What a member keeps on its server's disk.
struct MemberData {
  uint64_t id = 0;  // Zero while there is none.
  int64_t revision = 0;
  std::vector<replication::Member> members;
};

// The servers' etcd members, as Berth sees them from outside: one linearizable store, which a member can use
// while it reaches a leader that reaches a majority. Members learn of a change of leader late, as real ones
// do.
class EtcdCluster {
 public:
  class Member;

  EtcdCluster(Executor& executor, const Network& network, Random& dice, Chronicle& chronicle)
      : executor_(executor), network_(network), dice_(dice), chronicle_(chronicle) {}

  // As etcd does when its disk stalls.
  void depose_leader() { leader_ = nullptr; }

  const std::vector<replication::Member>& members() const { return members_; }

  testing::FakeEtcd store;
  std::function<testing::FakeEtcdClient::Fate()> fate = [] { return testing::FakeEtcdClient::Fate(); };

 private:
  void tick();
  void elect();
  bool has_majority(const Member& candidate, bool of_leaderless) const;
  const replication::Member* find(uint64_t id) const;

  Executor& executor_;
  const Network& network_;
  Random& dice_;
  Chronicle& chronicle_;
  std::vector<replication::Member> members_;
  uint64_t last_id_ = 0;
  std::vector<Member*> running_;
  Member* leader_ = nullptr;
  Subscription tick_;
};

// One server's member, and its agent's connection to that. It dies with the agent, but is not paused with it.
class EtcdCluster::Member final : public replication::EtcdMember {
 public:
  using Members = std::vector<replication::Member>;

  Member(EtcdCluster& cluster, Endpoint agent, std::string server_id, MemberData& data);
  ~Member() override { stop(); }

  void start(const peers::MemberStart& start);
  void stop();

  Subscription read(const replication::Read& read, replication::Answer<replication::Page> done) override;
  Subscription update(const replication::Update& update, Duration patience,
                      replication::Answer<replication::Verdict> done) override;
  Subscription watch(const replication::KeyRange& keys, int64_t revision,
                     std::function<void(replication::Pair)> put, std::function<void(Error)> ended) override;
  Subscription status(replication::Answer<replication::MemberStatus> done) override;
  Subscription members(replication::Answer<Members> done) override;
  Subscription add_learner(const std::string& server_id, replication::Answer<Members> done) override;
  Subscription promote(uint64_t member_id, replication::Done done) override;
  Subscription remove(uint64_t member_id, replication::Done done) override;
  Subscription compact(int64_t revision, replication::Done done) override;
  Subscription defragment(replication::Done done) override;
  Subscription clear_space_alarm(uint64_t member_id, replication::Done done) override;

 private:
  friend class EtcdCluster;

  void follow(const Member* leader);
  bool votes() const;
  // Makes a change that needs a majority, if there is one.
  Status agree(const std::function<Status()>& change);

  template <class Reply>
  Subscription answer(std::function<void(Reply)> done, Reply outcome);
  template <class T, class Call>
  Subscription relay(replication::Answer<T> done, const Call& call);

  EtcdCluster& cluster_;
  Endpoint agent_;
  std::string server_id_;
  MemberData& data_;
  testing::FakeEtcdClient client_;
  bool is_running_ = false;
  uint64_t believed_leader_ = 0;
  Instant gives_up_at_;  // On that leader, and then on each election.
};

}  // namespace berth::sim
