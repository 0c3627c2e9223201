#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

Job checked_at(const std::string& path, const std::string& type = "service") {
  Job job = make_job(type == "system" ? 1 : 3, type);
  app(job).services = {{.name = "web", .checks = {{.type = "http", .path = path}}, .provider = "nomad"}};
  return job;
}

TEST(NewChecks, ReachOneAllocationAtATime) {
  World world;
  world.establish(checked_at("/"));
  EXPECT_EQ(world.run(checked_at("/health")), "update 0");
  EXPECT_EQ(world.rollout().desired_total, 3);
  EXPECT_EQ(world.evaluate(), "");
  for (const char* step : {"update 1", "update 2", ""}) {
    world.let_clients_work();
    EXPECT_EQ(world.evaluate(), step);
  }
}

TEST(NewChecks, ReachOneNodeAtATime) {
  World world({"a", "b"});
  world.establish(checked_at("/", "system"));
  const std::string first = world.run(checked_at("/health", "system"));
  EXPECT_EQ(first, "update a");
  EXPECT_EQ(world.evaluate(), "");
  world.let_clients_work();
  EXPECT_EQ(world.evaluate(), "update b");
}

TEST(NewChecks, AWrongOneSpreadsNoFurtherAndIsUndoneAtOnce) {
  World world;
  world.establish(checked_at("/"));
  world.run(checked_at("/typo"));
  world.change("0",
               [](Allocation& alloc) { alloc.deployment_status = AllocDeploymentStatus{.healthy = false}; });
  EXPECT_EQ(world.evaluate(), "");
  world.set_deployment_status(DeploymentStatus::failed);
  EXPECT_EQ(world.evaluate(), "");
  EXPECT_EQ(world.run(checked_at("/")), "update 0 1 2");
}

TEST(NewChecks, NewTagsAreNone) {
  World world;
  world.establish(checked_at("/"));
  Job tagged = checked_at("/");
  app(tagged).services[0].tags = {"blue"};
  EXPECT_EQ(world.run(tagged), "update 0 1 2");
}

}  // namespace
}  // namespace berth::scheduler
