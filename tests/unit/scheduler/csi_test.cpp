#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scheduler/csi_needs.hpp"
#include "world.hpp"

namespace berth::scheduler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

CsiVolume make_volume(const std::string& id, const std::string& mode = "single-node-writer") {
  return {.id = {id},
          .namespace_ = "default",
          .external_id = {"disk-" + id},
          .plugin_id = "ebs",
          .requested_capabilities = {{"file-system", mode}}};
}

Job job_using(const std::string& source, int count = 1, const std::string& mode = "single-node-writer",
              const std::string& type = "service") {
  Job job = make_job(count, type);
  app(job).volumes["data"] = {
      .type = "csi", .source = source, .access_mode = mode, .attachment_mode = "file-system"};
  return job;
}

Job per_alloc_job(int count) {
  Job job = job_using("data", count);
  app(job).volumes["data"].per_alloc = true;
  return job;
}

Job plugin_job() {
  Job job = make_job(1, "system");
  app(job).tasks.front().csi_plugin_config = TaskCsiPluginConfig{.id = "ebs", .type = "node"};
  return job;
}

// Three nodes, each in the zone of its own name, with a healthy plugin.
class Csi : public testing::Test, public World {
 protected:
  Csi() : World({"a", "b", "c"}) {
    for (const std::string name : {"a", "b", "c"}) {
      change_plugin(name, [&](CsiInfo& info) {
        info.healthy = true;
        info.node_info = CsiNodeInfo{.accessible_topology = CsiTopology{{{"Zone", name}, {"rack", "1"}}}};
      });
    }
  }

  void change_plugin(const std::string& name, const std::function<void(CsiInfo&)>& change) {
    change_node(name, [&](Node& node) { change(node.csi_node_plugins["ebs"]); });
  }

  void limit_volumes(int64_t limit) {
    for (const char* name : {"a", "b", "c"}) {
      change_plugin(name, [&](CsiInfo& info) { info.node_info->max_volumes = limit; });
    }
  }

  void offer(const CsiVolume& volume) { state.put(share(volume)); }

  void offer_in(const std::string& id, const std::string& zone) {
    CsiVolume volume = make_volume(id);
    volume.topologies = {{{{"zone", zone}}}};
    offer(volume);
  }

  void attach(const std::string& id, const std::string& node, AttachStep step = AttachStep::releasing) {
    state.put(share(CsiAttachment{
        .id = id + node, .plugin_id = "ebs", .external_id = {"disk-" + id}, .node_id = node, .step = step}));
  }

  void grant_to_all(const std::string& id) {
    for (const Ref<Allocation>& user : live()) {
      const std::string& mode = user->job->task_groups[0].volumes.begin()->second.access_mode;
      state.put(share(CsiClaim{.id = user->id,
                               .plugin_id = "ebs",
                               .external_id = {"disk-" + id},
                               .alloc_id = user->id,
                               .node_id = user->node_id,
                               .capability = {.access_mode = mode},
                               .step = ClaimStep::granted}));
    }
  }

  void expect_objection(const std::string& words) {
    EXPECT_THAT(failure().constraint_filtered, ElementsAre(Key(HasSubstr(words))));
  }
};

TEST_F(Csi, AVolumeThatCannotBeUsedIsNamedWithTheCause) {
  CsiVolume volume = make_volume("data");
  volume.namespace_ = "other";
  offer(volume);
  EXPECT_EQ(run(job_using("data")), "queue 1");
  expect_objection(R"(CSI volume "data" does not exist in namespace "default")");

  volume = make_volume("data", "single-node-reader-only");
  for (const auto& [intent, words] :
       {std::pair(VolumeIntent::creating, "the last attempt failed: no quota"),
        std::pair(VolumeIntent::deleting, "is being deleted"),
        std::pair(VolumeIntent::none, "lacks the capability single-node-writer")}) {
    volume.intent = intent;
    volume.setback.error = "no quota";
    offer(volume);
    EXPECT_EQ(evaluate(), "queue 1");
    expect_objection(words);
  }
  offer(make_volume("data"));
  EXPECT_EQ(evaluate(), "place 0");
  EXPECT_TRUE(alloc("0").allocated_resources->shared.volumes.empty());
}

TEST(CsiCapability, CoversEveryUseThatAsksForNoMore) {
  const auto allowed = [](const char* offered, const char* asked, const char* attachment = "file-system") {
    return allows({"file-system", offered}, {.access_mode = asked, .attachment_mode = attachment});
  };
  EXPECT_TRUE(allowed("multi-node-multi-writer", "single-node-writer"));
  EXPECT_TRUE(allowed("single-node-writer", "single-node-reader-only"));
  EXPECT_FALSE(allowed("single-node-writer", "single-node-multi-writer"));
  EXPECT_FALSE(allowed("single-node-multi-writer", "multi-node-reader-only"));
  EXPECT_FALSE(allowed("multi-node-reader-only", "multi-node-single-writer"));
  EXPECT_FALSE(allowed("single-node-writer", "single-node-writer", "block-device"));
}

TEST_F(Csi, ANodeMatchesIfItHasAllSegmentsOfAnyOneTopology) {
  CsiVolume volume = make_volume("data");
  volume.topologies = {{{{"zone", "a"}, {"rack", "2"}}}, {{{"zone", "C"}}}};
  offer(volume);
  EXPECT_EQ(run(job_using("data")), "queue 1");
  expect_objection("has a topology that the node is not in");

  volume.topologies.push_back({{{"zone", "b"}}});
  offer(volume);
  evaluate();
  EXPECT_EQ(layout(), "b:1");
}

TEST_F(Csi, OnlyANodeWithAHealthyPluginWillDoAndWhatRunsStays) {
  offer(make_volume("data"));
  change_node("a", [](Node& node) { node.csi_node_plugins.clear(); });
  change_plugin("b", [](CsiInfo& info) { info.healthy = false; });
  Job job = job_using("data");
  establish(job);
  EXPECT_EQ(layout(), "c:1");

  change_plugin("c", [](CsiInfo& info) { info.healthy = false; });
  job.priority = 60;
  EXPECT_EQ(run(job), "update 0");
  let_clients_work();
  app(job).volumes["data"].mount_options = CsiMountOptions{.fs_type = "xfs"};
  EXPECT_EQ(run(job), "queue 1");
  EXPECT_THAT(failure().constraint_filtered,
              ElementsAre(Key(HasSubstr("does not run on the node")), Key(HasSubstr("is not healthy"))));
  change_plugin("c", [](CsiInfo& info) { info.healthy = true; });
  EXPECT_EQ(evaluate(), "replace 0");
}

TEST_F(Csi, ASystemJobWaitsForItsVolumeAndOutlivesItsPlugin) {
  EXPECT_EQ(run(job_using("data", 1, "multi-node-multi-writer", "system")), "queue 3");
  expect_objection("does not exist");
  offer(make_volume("data", "multi-node-multi-writer"));
  change_node("c", [](Node& node) { node.csi_node_plugins.clear(); });
  EXPECT_EQ(evaluate(), "place a b");
  change_node("a", [](Node& node) { node.csi_node_plugins.clear(); });
  change_plugin("b", [](CsiInfo& info) { info.healthy = false; });
  EXPECT_EQ(evaluate(), "");
}

TEST_F(Csi, EachPerAllocVolumeFindsItsOwnNode) {
  offer_in("data[0]", "c");
  offer_in("data[2]", "a");
  offer_in("data[3]", "c");
  EXPECT_EQ(run(per_alloc_job(4)), "place 0 2 3, queue 1");
  expect_objection(R"("data[1]" does not exist)");
  EXPECT_EQ(layout(), "a:1 c:2");
}

TEST_F(Csi, AThousandPerAllocVolumesFillEverySlot) {
  for (int index = 0; index < 1000; ++index) {
    offer(make_volume(fmt::format("data[{}]", index)));
  }
  limit_volumes(333);
  Job job = per_alloc_job(1000);
  resources(job) = {.cpu = 1, .memory_mb = 10};
  run(job);
  EXPECT_EQ(layout(), "a:333 b:333 c:333");
  expect_objection("max_volumes");
}

TEST_F(Csi, MaxVolumesCountsDisksOverClaimsAndAttachments) {
  limit_volumes(1);
  offer(make_volume("data"));
  attach("other", "a");
  attach("gone", "b", AttachStep::detached);
  attach("leaving", "c", AttachStep::detaching);
  establish(job_using("data"));
  EXPECT_EQ(layout(), "b:1");

  grant_to_all("data");
  EXPECT_EQ(run(with_new_release(job_using("data"))), "replace 0");
  EXPECT_EQ(layout(), "b:1");

  offer(make_volume("more"));
  Job second = job_using("more");
  second.id = "second";
  EXPECT_EQ(run(second), "queue 1");
  expect_objection("max_volumes");
}

TEST_F(Csi, AVolumeThatAnotherJobHoldsIsNoReasonNotToPlace) {
  offer(make_volume("data"));
  establish(job_using("data"));
  grant_to_all("data");
  Job standby = job_using("data");
  standby.id = "standby";
  EXPECT_EQ(run(standby), "place 0");
}

TEST_F(Csi, WritersOfASingleNodeVolumeStayTogetherUntilTheNodeDrains) {
  offer(make_volume("data", "single-node-multi-writer"));
  establish(job_using("data", 3, "single-node-multi-writer"));
  const std::string home = alloc("0").node_id;
  EXPECT_EQ(layout(), home + ":3");

  grant_to_all("data");
  change_node(home, [](Node& node) { node.scheduling_eligibility = Eligibility::ineligible; });
  change("0", [](Allocation& moved) { moved.desired_transition.migrate = true; });
  EXPECT_EQ(evaluate(), "stop 0, queue 1");
  expect_objection("in use on another node");
  change_node(home, [](Node& node) { node.drain = true; });
  EXPECT_EQ(evaluate(), "replace 0");
}

TEST_F(Csi, TheAttachedNodeIsPreferredUnlessTheAllocationFailedThere) {
  offer(make_volume("data"));
  attach("data", "b");
  Job job = job_using("data");
  job.affinities = {{.l_target = "${node.unique.name}", .r_target = "b", .operand = "!=", .weight = 100}};
  establish(job);
  EXPECT_EQ(layout(), "b:1");

  fail("0");
  now += 1h;
  EXPECT_EQ(evaluate(), "replace 0");
  EXPECT_NE(alloc("0").node_id, "b");
}

TEST_F(Csi, ANodePluginReturnsToAnIneligibleNodeThatHasItsVolumes) {
  for (const char* name : {"a", "b"}) {
    change_node(name, [](Node& node) { node.scheduling_eligibility = Eligibility::ineligible; });
  }
  state.put(share(CsiClaim{.id = "1", .plugin_id = "ebs", .node_id = "a", .step = ClaimStep::withdrawn}));
  EXPECT_EQ(run(plugin_job()), "place a c");
}

TEST_F(Csi, APluginIsReplacedEvenInAFailedDeployment) {
  run(plugin_job());
  fail("a");
  set_deployment_status(DeploymentStatus::failed);
  EXPECT_EQ(evaluate(), "postpone a");
  now += 5s;
  EXPECT_EQ(evaluate(), "replace a");
}

}  // namespace
}  // namespace berth::scheduler
