#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "fakes.hpp"

// What the client holds for its tasks, and the order in which they start.
namespace berth::client::testing {
namespace {

using Names = std::vector<std::string>;

TEST(Reboot, SidecarsStartBeforeTheMainTaskAndAFinishedPrestartDoesNot) {
  World world;
  world.host.short_lived = {"init"};
  world.server.assign(make_alloc("a1", "service",
                                 {make_task("after", "poststart", true), make_task("main"),
                                  make_task("proxy", "prestart", true), make_task("init", "prestart")}));
  ASSERT_TRUE(world.boot());
  world.run(2s);
  ASSERT_EQ(world.host.starts(), (Names{"init", "proxy", "main", "after"}));

  world.crash();
  world.host.lose_power();
  world.boot_id = "boot-2";
  ASSERT_TRUE(world.boot());
  world.run(2s);
  const Names starts = world.host.starts();
  EXPECT_EQ(Names(starts.end() - 3, starts.end()), (Names{"proxy", "main", "after"}));
  EXPECT_EQ(std::ranges::count(starts, "init"), 1);
}

TEST(Releases, AreRetriedThroughARestartOfTheAgent) {
  World world;
  world.server.assign(make_alloc("a1", "service", {make_task()}));
  ASSERT_TRUE(world.boot());
  world.run();
  EXPECT_EQ(world.host.secrets_mb.at("a1"), 1);

  world.host.release_fault = failure("target is busy");
  world.server.stop("a1");
  world.run(10s);
  world.crash();
  ASSERT_TRUE(world.boot());
  world.run(10s);
  EXPECT_TRUE(world.host.secrets_mb.contains("a1"));
  world.host.release_fault.reset();
  world.run(5min);
  EXPECT_TRUE(world.host.secrets_mb.empty());
}

TEST(Releases, CoverWhatNoAllocationAccountsFor) {
  World world;
  world.host.secrets_mb["unknown"] = 1;
  ASSERT_TRUE(world.boot());
  world.run(2s);
  EXPECT_TRUE(world.host.secrets_mb.empty());
}

TEST(DiskPressure, TakesTheOldestEndedAndNoMoreThanItMust) {
  for (const DiskUse each : {DiskUse{.bytes = 25}, DiskUse{.inodes = 20}}) {
    World world;
    world.host.use_per_directory = each;
    world.host.short_lived = {"job"};
    world.server.assign(make_alloc("live", "service", {make_task()}));
    ASSERT_TRUE(world.boot());
    for (const char* id : {"z", "y", "x"}) {
      world.server.assign(make_alloc(id, "batch", {make_task("job")}));
      world.run(2s);
    }
    EXPECT_EQ(world.host.directories, (std::set<std::string>{"live", "x", "y"}));
  }
}

}  // namespace
}  // namespace berth::client::testing
