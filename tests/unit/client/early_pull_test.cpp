#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// "a1" runs, and "a2" is to take over from it.
struct PullWorld : World {
  explicit PullWorld(const std::string& config = R"({"args":["${UNKNOWN}"],"image":"app:${meta.rack}"})") {
    host.driver_name = "docker";
    EXPECT_TRUE(boot().ok());
    Task main = make_task("main");
    main.driver = "docker";
    server.assign(make_alloc("a1", "service", {main}));
    run();

    main.config = {config};
    Task cleanup = make_task("cleanup", "poststop");
    cleanup.driver = "docker";
    successor = make_alloc("a2", "service", TaskGroup{.tasks = {main}}, 2);
    with_cleanup = make_alloc("a2", "service", TaskGroup{.tasks = {main, cleanup}}, 2);
    for (Allocation* alloc : {&successor, &with_cleanup}) {
      alloc->previous_allocation = "a1";
      alloc->takeover = share(Takeover{.from = "a1"});
    }
  }

  void assign(const Allocation& alloc) {
    server.assign(alloc);
    run();
  }

  void finish_pull(const Status& status) {
    const auto done = host.pulls.begin()->second.callbacks.done;
    done(status);
    run();
  }

  Allocation successor;
  Allocation with_cleanup;
};

TEST(EarlyPull, NothingStartsUntilTheServerHasStoppedTheOldAllocation) {
  PullWorld world(R"({"command":"x","image":"app:${meta.rack}"})");
  world.assign(world.successor);
  ASSERT_THAT(world.host.pulls, SizeIs(1));
  EXPECT_EQ(world.host.pulls.begin()->second.config.text, R"({"image":"app:r7"})");
  EXPECT_FALSE(world.server.reports["a2"].has_images);
  world.finish_pull({});
  world.run(1min);
  EXPECT_TRUE(world.server.reports["a2"].has_images);
  EXPECT_THAT(world.host.starts(), SizeIs(1));

  world.successor.takeover = nullptr;
  world.server.stop("a1");
  world.assign(world.successor);
  EXPECT_EQ(world.status("a1"), ClientStatus::complete);
  EXPECT_EQ(world.status("a2"), ClientStatus::running);
}

TEST(EarlyPull, AFailureFollowsTheRestartPolicyAndSaysThatTheOldAllocationRuns) {
  PullWorld world;
  world.assign(world.successor);
  for (int attempt = 0; attempt < 3; ++attempt) {
    ASSERT_THAT(world.host.pulls, SizeIs(1));
    world.finish_pull(make_error(ErrorKind::unavailable, "the registry is away"));
    EXPECT_THAT(world.host.pulls, IsEmpty());
    world.run(13s);
  }
  EXPECT_EQ(world.status("a2"), ClientStatus::failed);
  EXPECT_EQ(world.status("a1"), ClientStatus::running);
  const List<TaskEvent>& events = world.task("main", "a2").events;
  EXPECT_THAT(events.at(events.size() - 2).display_message, HasSubstr("away; allocation a1 keeps running"));
}

TEST(EarlyPull, AReplacementThatFailsHereCleansUpAfterNothing) {
  PullWorld world;
  world.assign(world.with_cleanup);
  world.finish_pull(invalid("no such image"));
  EXPECT_EQ(world.status("a2"), ClientStatus::failed);
  EXPECT_THAT(world.host.starts(), ElementsAre("main"));
  EXPECT_THAT(world.host.pulls, IsEmpty());
}

TEST(EarlyPull, ItGoesOnAfterACrashAndEndsWithItsAllocation) {
  PullWorld world;
  world.assign(world.successor);
  world.crash();
  ASSERT_TRUE(world.boot().ok());
  world.run();
  EXPECT_THAT(world.host.pulls, SizeIs(1));
  world.server.stop("a2");
  world.run();
  EXPECT_THAT(world.host.pulls, IsEmpty());
  EXPECT_EQ(world.status("a2"), ClientStatus::complete);
}

TEST(EarlyPull, AnImageWhoseNameIsNotKnownYetIsNotWaitedFor) {
  PullWorld world(R"({"image":"app:${FROM_A_TEMPLATE}"})");
  world.assign(world.successor);
  EXPECT_THAT(world.host.pulls, IsEmpty());
  EXPECT_TRUE(world.server.reports["a2"].has_images);
}

}  // namespace
}  // namespace berth::client::testing
