#include <gmock/gmock.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

Job with_service(Job job, const std::string& provider = "consul") {
  app(job).tasks[0].services = {{.name = "web", .provider = provider}};
  return job;
}

void find_consul(Node& node) {
  node.attributes["consul.version"] = "1.7.3";
  node.attributes["consul.reachable"] = "true";
}

TEST(ConsulPlacement, WaitsForANodeWhoseConsulAnswers) {
  World world({"a", "b", "c"});
  world.change_node("c", find_consul);
  world.change_node("c", [](Node& node) { node.attributes["consul.reachable"] = "false"; });
  EXPECT_EQ(world.run(with_service(make_job(2))), "queue 2");
  EXPECT_THAT(world.failure().constraint_filtered,
              ElementsAre(Key(AllOf(HasSubstr("Consul is absent"), HasSubstr(R"(provider = "nomad")")))));
  world.change_node("b", find_consul);
  world.evaluate();
  EXPECT_EQ(world.layout(), "b:2");
}

TEST(ConsulPlacement, BuiltInServicesNeedNone) {
  World world;
  EXPECT_EQ(world.run(with_service(make_job(1), "nomad")), "place 0");
}

TEST(ConsulPlacement, WhatRunsStaysWithoutConsul) {
  for (const char* type : {"service", "system"}) {
    World world;
    world.change_node("a", find_consul);
    Job job = with_service(make_job(1, type));
    job.constraints = {{"${attr.consul.version}", ">= 1.7.0", "semver"}};
    world.establish(job);
    world.change_node("a", [](Node& node) { node.attributes.erase("consul.version"); });
    world.evaluate();
    EXPECT_EQ(world.layout(), "a:1") << type;
  }
}

TEST(ConsulPlacement, APartitionPicksTheNode) {
  World world({"a", "b"});
  world.change_node("b", [](Node& node) { node.attributes["consul.partition"] = "blue"; });
  Job job = make_job(2);
  app(job).consul = Consul{.partition = "blue"};
  world.run(job);
  EXPECT_EQ(world.layout(), "b:2");
}

}  // namespace
}  // namespace berth::scheduler
