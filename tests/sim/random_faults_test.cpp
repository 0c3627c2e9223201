// A fixed set of seeds. `./dev sim` runs as many as asked, and replays one with its trace.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "simulator/ordeal.hpp"

namespace berth::sim {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::Key;

Tally expect_sound(Course course, uint64_t seed) {
  const Outcome outcome = run_ordeal(course, seed);
  EXPECT_THAT(outcome.violations, IsEmpty())
      << "./dev sim --course " << to_string(course) << " --first " << seed << " --trace";
  EXPECT_GE(outcome.simulated, least_time_under_faults);
  return outcome.tally;
}

Tally expect_first_sound(Course course, uint64_t seeds) {
  Tally reached;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    reached.merge(expect_sound(course, seed));
  }
  return reached;
}

TEST(RandomFaults, OnThreeServersAndTheRarePathsAreReached) {
  const Tally reached = expect_first_sound(Course::cluster, 120);
  for (const char* path :
       {"a node stopped its own writer", "a shim froze its task", "a frozen task was thawed",
        "vouchers renewed a lease", "a fence waited for vouchers", "a node was fenced by time",
        "a node was fenced by command", "a node was fenced by operator", "a node returned before its fence",
        "a new leader took over a fence", "a server was removed from etcd",
        "a plugin acted after its caller had left", "an acknowledged write was read back"}) {
    EXPECT_THAT(reached, Contains(Key(path)));
  }
}

TEST(RandomFaults, OnOneServer) {
  EXPECT_THAT(expect_first_sound(Course::single, 60), Contains(Key("a node was fenced by time")));
}

TEST(RandomFaults, WithoutLeases) {
  EXPECT_THAT(expect_first_sound(Course::unleased, 40), Contains(Key("a node was fenced by operator")));
}

TEST(RandomFaults, WithRestoresOfOldSnapshots) {
  EXPECT_THAT(expect_first_sound(Course::restoring, 40), Contains(Key("a snapshot was restored")));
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
