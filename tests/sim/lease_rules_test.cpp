#include "volumes/lease_rules.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "volumes/fence_rules.hpp"

namespace berth::volumes {
namespace {

const Instant origin(1h);

LeaseTerms vouched_by(const std::vector<std::string>& ids, Duration grace = 10s) {
  LeaseTerms terms = terms_for(10s, grace);
  for (const std::string& id : ids) {
    terms.vouchers.push_back({.node_id = id});
  }
  return terms;
}

NodeLease accepted_lease(const LeaseTerms& terms) {
  return after_acceptance(after_offering({.epoch = 1}, terms, 2), 2, {});
}

TEST(FenceRules, NothingIsBoundBeforeTheNodeHasAccepted) {
  const NodeLease offered = after_offering({.epoch = 1}, vouched_by({"a"}), 2);
  EXPECT_NE(why_not_bound(&offered, "db"), "");
  EXPECT_EQ(time_to_fence(after_revoking(offered, 3), {origin, {}, {{"a", origin}}}), std::nullopt);
  EXPECT_EQ(after_acceptance(offered, 1, {}), offered);

  const NodeLease accepted = after_acceptance(offered, 2, {"old"});
  EXPECT_EQ(why_not_bound(&accepted, "db"), "");
  EXPECT_NE(why_not_bound(&accepted, "old"), "");
}

TEST(FenceRules, BothTermsCountUntilTheLaterAreAccepted) {
  LeaseTerms later = vouched_by({"b", "c", "d"}, 90s);
  later.exemptions["pinned"] = "it is pinned";
  const NodeLease lease = after_revoking(after_offering(accepted_lease(vouched_by({"a"})), later, 3), 4);
  EXPECT_EQ(why_not_bound(&lease, "pinned"), "it is pinned");
  EXPECT_EQ(time_to_fence(lease, {origin, {}, {{"a", origin}, {"b", origin}}}), std::nullopt);
  EXPECT_EQ(time_to_fence(lease, {origin, {}, {{"b", origin}, {"c", origin}, {"d", origin}}}), std::nullopt);
  EXPECT_EQ(time_to_fence(lease, {origin, {}, {{"a", origin}, {"b", origin}, {"d", origin}}}), origin + 110s);
}

TEST(FenceRules, TheWaitBeginsWithTheLatestRenewalThatAnyoneCouldHaveGiven) {
  const NodeLease live = accepted_lease(vouched_by({"a"}));
  const NodeLease lease = after_revoking(live, 3);
  const Instant late = origin + 1min;
  EXPECT_EQ(time_to_fence(live, {origin, origin, {{"a", origin}}}), std::nullopt);
  EXPECT_EQ(time_to_fence(lease, {late, {}, {{"a", origin}}}), late + 29200ms);
  EXPECT_EQ(time_to_fence(lease, {origin, late, {{"a", origin}}}), late + 29200ms);
  EXPECT_EQ(time_to_fence(lease, {origin, origin, {{"a", late}}}), late + 29200ms);
  EXPECT_EQ(latest_vouching(100s, origin), origin - 99s);
  EXPECT_EQ(latest_vouching(-1h, origin), origin);
}

TEST(FenceRules, OneOrThreeVouchersAndNoneBesideAServerIfAnotherWillDo) {
  const auto chosen = [](std::string_view kinds) {
    std::vector<Candidate> candidates;
    for (const char kind : kinds) {
      candidates.push_back({{.node_id = std::string(1, kind)}, kind == 's'});
    }
    std::string ids;
    for (const Peer& peer : choose_vouchers(candidates)) {
      ids += peer.node_id;
    }
    return ids;
  };
  EXPECT_EQ(chosen(""), "");
  EXPECT_EQ(chosen("ab"), "a");
  EXPECT_EQ(chosen("abcd"), "abc");
  EXPECT_EQ(chosen("sssa"), "a");
  EXPECT_EQ(chosen("ss"), "s");
}

TEST(LeaseRules, ALeaseCountsFromTheAskingAndShrinksWithItsTerms) {
  const LeaseTerms terms = vouched_by({"a"});
  EXPECT_EQ(renewed_until(0s, 100s, terms), 120s);
  EXPECT_EQ(renewed_until(130s, 100s, terms), 130s);
  EXPECT_EQ(until_after_accepting(1h, 100s, terms), 120s);
}

TEST(LeaseRules, AVoucherKnowsOneEpochAndAssumesItVouchedAsItStarted) {
  const std::vector<Ward> wards = {{"n", 7, "key"}};
  EXPECT_NE(enrolment_of(wards, "n", 7), nullptr);
  EXPECT_EQ(enrolment_of(wards, "n", 6), nullptr);
  EXPECT_EQ(enrolment_of(wards, "m", 7), nullptr);
  EXPECT_EQ(silence_of(std::nullopt, origin, origin + 2s), 2s);
}

}  // namespace
}  // namespace berth::volumes
