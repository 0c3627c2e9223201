#include "peers/rules.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth::peers {
namespace {

using ::testing::HasSubstr;

Card fresh(const std::string& id, const std::string& backs = "a", int expect = 3) {
  return {
      .id = id, .name = id, .region = "global", .address = id + ":4648", .expect = expect, .backs = backs};
}

Card working(const std::string& id) {
  Card card = fresh(id);
  card.has_majority = true;
  return card;
}

Card with_database(Card card) {
  card.has_database = true;
  return card;
}

Card in_cluster(Card card, const std::string& cluster) {
  card.cluster = cluster;
  return card;
}

Voter voter(const std::string& id, Duration silence = 0s, bool is_learner = false) {
  return {{1, id, is_learner}, silence == 0s, silence};
}

std::string next_step(const std::vector<Voter>& all, std::optional<int> enough = 3) {
  const std::optional<Appointment> next = next_appointment(all, enough);
  if (!next) return "";
  return (next->kind == Appointment::Kind::promote ? "promote " : "remove ") + next->member.server_id;
}

TEST(Founding, TheLowestLivingIdFoundsUnlessOneHasADatabase) {
  EXPECT_EQ(choose_founder(fresh("b"), {{fresh("a"), true}, {fresh("c"), true}}), "a");
  EXPECT_EQ(choose_founder(fresh("b"), {{fresh("a"), false}, {fresh("c"), true}}), "b");
  EXPECT_EQ(choose_founder(fresh("b"), {{fresh("a", "", 0), true}}), "b");
  EXPECT_EQ(choose_founder(fresh("b"), {{with_database(fresh("c", "", 1)), false}}), "c");
  EXPECT_EQ(choose_founder(fresh("b", "", 0), {}), "");
}

TEST(Founding, NeedsTheExpectedNumberAndEveryonesBacking) {
  EXPECT_EQ(*size_to_found(fresh("a"), {{fresh("b"), true}, {fresh("c"), true}}), 3);
  EXPECT_THAT(size_to_found(fresh("a"), {{fresh("b"), true}, {fresh("c"), false}}).error().message,
              HasSubstr("2 of the 3"));
  EXPECT_FALSE(size_to_found(fresh("a"), {{fresh("b"), true}, {fresh("c", "b"), true}}));
  EXPECT_FALSE(size_to_found(fresh("b"), {{fresh("a"), true}, {fresh("c"), true}}));
  EXPECT_FALSE(size_to_found(with_database(fresh("a", "a", 1)), {}));
  EXPECT_FALSE(size_to_found(with_database(fresh("a", "a", 1)), {{fresh("b"), true}}));
}

TEST(Founding, NeverBesideAClusterThatIsOutOfReach) {
  const std::vector<Peer> peers = {
      {fresh("b"), true}, {fresh("c"), true}, {in_cluster(fresh("d"), "x"), false}};
  EXPECT_EQ(choose_founder(fresh("a"), peers), "");
  EXPECT_FALSE(size_to_found(fresh("a"), peers));
}

TEST(Meeting, TwoStatesNeverMerge) {
  EXPECT_TRUE(check_compatible(fresh("a"), with_database(fresh("b"))));
  EXPECT_TRUE(check_compatible(in_cluster(with_database(fresh("a")), "x"), in_cluster(fresh("b"), "x")));
  EXPECT_FALSE(check_compatible(with_database(fresh("a")), with_database(fresh("b"))));
  EXPECT_FALSE(check_compatible(with_database(fresh("a")), in_cluster(fresh("b"), "x")));
  EXPECT_FALSE(check_compatible(in_cluster(fresh("a"), "y"), in_cluster(fresh("b"), "x")));
  Card far = fresh("b");
  far.region = "moon";
  EXPECT_THAT(check_compatible(fresh("a"), far).error().message, HasSubstr("moon"));
}

TEST(Votes, NoRemovalCostsTheMajority) {
  EXPECT_TRUE(check_removal({voter("a"), voter("b"), voter("c", 1s)}, "c"));
  EXPECT_FALSE(check_removal({voter("a"), voter("b"), voter("c", 1s)}, "b"));
  EXPECT_FALSE(check_removal({voter("a"), voter("b", 0s, true)}, "a"));
  const std::vector<Peer> agent_without_member = {{working("b"), true}, {fresh("c"), true}};
  EXPECT_FALSE(
      check_removal(voters_of({{1, "a"}, {2, "b"}, {3, "c"}}, fresh("a"), agent_without_member, 0s), "b"));
}

TEST(Votes, ASilentVoterStaysUntilItIsReplaced) {
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 1h)}), "");
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 1h), voter("d", 0s, true)}), "promote d");
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 1h), voter("d")}), "remove c");
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 5s), voter("d")}), "");
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 1h), voter("d")}, 5), "");
  EXPECT_EQ(next_step({voter("a"), voter("b"), voter("c", 1h), voter("d")}, std::nullopt), "");
  EXPECT_EQ(next_step({voter("a"), voter("b", 1min, true)}), "remove b");
}

TEST(Votes, OneWhoseAddressIsTakenGoesAtOnce) {
  Card heir = fresh("d");
  heir.address = "c:4648";
  const auto all = voters_of({{1, "a"}, {2, "b"}, {3, "c"}}, fresh("a"),
                             {{working("b"), true}, {fresh("c"), false, 1s}, {heir, true}}, 0s);
  EXPECT_EQ(next_step(all, std::nullopt), "remove c");
}

TEST(SerfPort, IsAddedToAnAddressThatLacksOne) {
  EXPECT_EQ(with_serf_port("one"), "one:4648");
  EXPECT_EQ(with_serf_port("one:7"), "one:7");
  EXPECT_EQ(with_serf_port("fd00::1"), "[fd00::1]:4648");
  EXPECT_EQ(with_serf_port("[fd00::1]"), "[fd00::1]:4648");
  EXPECT_EQ(with_serf_port("[fd00::1]:7"), "[fd00::1]:7");
}

}  // namespace
}  // namespace berth::peers
