#include "fixture.hpp"

namespace berth::sim {
namespace {

// The leader takes an application that arrives late for a sign that the server has lost its data.
TEST(Membership, AServerThatWasAdmittedAnewWithoutKnowingItJoinsAgain) {
  Cluster cluster(1, {.servers = 3});
  ASSERT_TRUE(cluster.run_until([&] { return absentees(cluster).empty(); }));
  cluster.run(5s);
  ServerMachine& leader = *cluster.leader();
  const ServerMachine& follower = cluster.servers.at(&leader == &cluster.servers.front() ? 1 : 0);
  const uint64_t former_member = follower.member_id();

  cluster.network.isolate(follower.host());
  const Subscription removal = leader.etcd().remove(former_member, [](const Status&) {});
  cluster.run(100ms);
  const Subscription admission = leader.etcd().add_learner(follower.server_id(), [](const auto&) {});
  cluster.run(100ms);
  ASSERT_THAT(absentees(cluster), Contains("not every server votes"));
  cluster.network.unblock(follower.host());

  EXPECT_TRUE(cluster.run_until([&] { return absentees(cluster).empty(); }, 2min));
  EXPECT_NE(follower.member_id(), former_member);
  EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
}

}  // namespace
}  // namespace berth::sim
