#include "harness.hpp"

namespace berth::server {
namespace {

// What happens to a job while its rollout waits for promotion, or has failed.
class HeldRollout : public ServerTest {
 protected:
  static std::string web(const std::string& version, int count, const std::string& in_group) {
    return job_file("web", count, in_group, "service", version);
  }

  static std::string only_on(const std::string& node_name) {
    return "constraint {\nattribute = \"${node.unique.name}\"\nvalue = \"" + node_name + "\"\n}\n";
  }

  // Version 0 was on the only node, which is down. Version 1 suits no node, and has failed.
  void lose_the_node_after_a_failed_update() {
    submit(web("1", 1, ""));
    act(node);
    submit(web("2", 1, only_on("nowhere")));
    executor.advance(10min);
    ASSERT_EQ(deployment("web")->status, DeploymentStatus::failed);
    node.go_silent();
    executor.advance(1min);
    ASSERT_THAT(live("web"), IsEmpty());
  }

  ScriptedNode& node = add_node();
};

TEST_F(HeldRollout, ACanaryThatIsMovedAfterALongWaitGetsAWholeDeadline) {
  submit(web("1", 1, ""));
  act(node);
  submit(web("2", 1, "update { canary = 1 }"));
  act(node);
  executor.advance(1h);
  call("PUT /v1/allocation/" + live("web").back()->id + "/stop");
  executor.advance(10min - 1s);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::running);
  executor.advance(1s);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::failed);
}

TEST_F(HeldRollout, ANodeThatSuitsOnlyTheOldVersionWakesItsReplacement) {
  lose_the_node_after_a_failed_update();
  add_node();
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(HeldRollout, ALostAllocationIsReplacedEvenAfterACollection) {
  lose_the_node_after_a_failed_update();
  call("PUT /v1/system/gc");
  add_node();
  call("PUT /v1/job/web/evaluate", "{}");
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(HeldRollout, AnAllocationUpdatedInPlaceDoesNotVouchForTheCanary) {
  ScriptedNode& second = add_node();
  submit(web("1", 2, "constraint { distinct_hosts = true }"));
  act(node);
  act(second);
  submit(web("1", 2, only_on("c1") + "update {\ncanary = 1\nauto_promote = true\n}"));
  for (const Ref<Allocation>& alloc : live("web")) {
    if (alloc->node_name == "c1" && !is_canary(*alloc)) node.report(alloc->id, ClientStatus::running, true);
  }
  EXPECT_TRUE(awaits_promotion(deployment("web")->task_groups.at("app")));
  act(node);
  EXPECT_TRUE(deployment("web")->task_groups.at("app").promoted);
}

}  // namespace
}  // namespace berth::server
