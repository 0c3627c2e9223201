#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/references.hpp"
#include "world.hpp"

namespace berth::scheduler {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;

TEST(NodeValues, OnlyPlainReferencesAreNeeded) {
  Task task = make_task("t");
  task.config.text = R"({"args":["${meta.a}-${attr.b.c}","$${meta.escaped}","${NOMAD_TASK_DIR}","${meta.a}"],
                         "more":"${try(meta.optional, 1)}"})";
  EXPECT_THAT(node_needs(task),
              ElementsAre(NodeNeed{"meta.a", "config.args[0]"}, NodeNeed{"attr.b.c", "config.args[0]"}));
}

TEST(NodeValues, TaskGoesWhereItsConfigResolves) {
  World world({"a", "b"});
  Job job = make_job(2);
  app(job).tasks[0].name = "t";
  app(job).tasks[0].config.text = R"({"dns_servers":["${meta.dns.address}"]})";
  EXPECT_EQ(world.run(job), "queue 2");
  EXPECT_THAT(world.failure().constraint_filtered,
              ElementsAre(Key(R"(missing ${meta.dns.address} for config.dns_servers[0] of task "t")")));

  world.change_node("b", [](Node& node) { node.meta["dns.address"] = "10.0.0.1"; });
  world.evaluate();
  EXPECT_EQ(world.layout(), "b:2");
}

TEST(NodeValues, SystemTaskStaysWhileItsDriverHasNotReported) {
  World world({"a", "b"});
  const auto report = [&](const char* version) {
    world.change_node("a", [&](Node& node) { node.attributes["driver.java.version"] = version; });
  };
  report("17");
  Job job = make_job(1, "system");
  job.constraints = {{"${attr.driver.java.version}", "17", "="}};
  world.establish(job);
  EXPECT_EQ(world.layout(), "a:1");

  world.change_node("a", [](Node& node) { node.attributes.erase("driver.java.version"); });
  EXPECT_EQ(world.evaluate(), "");
  report("11");
  EXPECT_EQ(world.evaluate(), "stop a");
}

}  // namespace
}  // namespace berth::scheduler
