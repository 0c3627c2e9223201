// A fixed set of seeds. `./dev sim` runs as many as asked, and replays one with its trace.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "simulator/ordeal.hpp"

namespace berth::sim {
namespace {

using ::testing::IsEmpty;

Tally expect_sound(Course course, uint64_t seed) {
  const Outcome outcome = run_ordeal(course, seed);
  EXPECT_THAT(outcome.violations, IsEmpty())
      << "./dev sim --course " << to_string(course) << " --first " << seed << " --trace";
  EXPECT_GE(outcome.simulated, least_time_under_faults);
  return outcome.tally;
}

// Under sanitizers a seed takes so long that few are run, and those need not reach the rare paths.
void expect_first_sound(Course course, uint64_t seeds, const std::vector<std::string>& rare_paths) {
  constexpr bool is_sanitized = __has_feature(address_sanitizer);
  Tally reached;
  for (uint64_t seed = 1; seed <= (is_sanitized ? seeds / 10 : seeds); ++seed) {
    reached.merge(expect_sound(course, seed));
  }
  for (const std::string& path : rare_paths) {
    EXPECT_TRUE(is_sanitized || reached.contains(path)) << "never reached: " << path;
  }
}

TEST(RandomFaults, OnThreeServersAndTheRarePathsAreReached) {
  expect_first_sound(Course::cluster, 120,
                     {"a node stopped its own writer", "a shim froze its task", "a frozen task was thawed",
                      "vouchers renewed a lease", "a fence waited for vouchers", "a node was fenced by time",
                      "a node was fenced by command", "a node was fenced by operator",
                      "a node returned before its fence", "a new leader took over a fence",
                      "a server was removed from etcd", "a plugin acted after its caller had left",
                      "an acknowledged write was read back", "an acknowledged change to a job was found"});
}

TEST(RandomFaults, OnOneServer) {
  expect_first_sound(Course::single, 60, {"a node was fenced by time"});
}

TEST(RandomFaults, WithoutLeases) {
  expect_first_sound(Course::unleased, 40, {"a plugin acted after its caller had left"});
}

TEST(RandomFaults, WithRestoresOfOldSnapshots) {
  expect_first_sound(Course::restoring, 40, {"a snapshot was restored"});
}

// Each once showed a fault. The code has changed since, and with it their runs.
TEST(RandomFaults, KeptSeeds) {
  const std::vector<std::pair<Course, std::vector<uint64_t>>> kept = {
      {Course::cluster, {12, 36, 42, 60}},  // A lost allocation's port or memory was given away.
      {Course::cluster, {56, 112}},         // A staging mount that died with its plugin stayed.
      {Course::cluster, {1578}},            // A late application left a server out of etcd.
      {Course::single, {14, 59}},           // A paused agent passed on an old detach.
      {Course::unleased, {287}},            // The same.
      {Course::single, {282}},              // A revoked claim and a spared one waited for each other.
      {Course::unleased, {200}},            // A claim was tied to the node of another mode's claim.
      {Course::restoring, {236}},           // The second of two restores left an allocation stuck.
      {Course::restoring, {59}},            // A restarted agent gave away the port of a forgotten allocation.
  };
  for (const auto& [course, seeds] : kept) {
    for (const uint64_t seed : seeds) {
      expect_sound(course, seed);
    }
  }
}

TEST(RandomFaults, ASeedReplaysExactlyWithOrWithoutItsTrace) {
  const auto trace_of = [](uint64_t seed) {
    std::string trace;
    const Outcome outcome =
        run_ordeal(Course::cluster, seed, [&](const std::string& line) { trace += line + "\n"; });
    EXPECT_EQ(to_json(outcome), to_json(run_ordeal(Course::cluster, seed)));
    return trace;
  };
  const std::string first = trace_of(7);
  EXPECT_TRUE(trace_of(8) != first);
  EXPECT_TRUE(trace_of(7) == first);
}

}  // namespace
}  // namespace berth::sim
