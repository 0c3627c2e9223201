#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/job_defaults.hpp"
#include "server/drain_rules.hpp"

namespace berth::server {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Names = std::set<std::string>;

// The nodes "a" and "b", of which "a" is drained by force. The plugin is "ebs", and its one disk "data".
class DrainWithVolumes : public ::testing::Test {
 protected:
  DrainWithVolumes() {
    put_node("a", DrainStrategy{.deadline = -1s});
    put_node("b", std::nullopt);
  }

  void put_node(const std::string& id, std::optional<DrainStrategy> drain,
                const std::string& controller = "") {
    Node node{.id = id,
              .name = id,
              .status = NodeStatus::ready,
              .drain = drain.has_value(),
              .drain_strategy = drain};
    node.csi_node_plugins["ebs"] = {.healthy = true};
    if (!controller.empty()) node.csi_controller_plugins["ebs"] = {.alloc_id = controller, .healthy = true};
    state.put(share(std::move(node)));
  }

  void run(const std::string& id, const std::string& type, const std::string& role = "",
           const std::string& node = "a") {
    Task task{.name = "main"};
    if (!role.empty()) task.csi_plugin_config = TaskCsiPluginConfig{.id = "ebs", .type = role};
    Job job{.id = id, .type = type, .task_groups = {{.name = "app", .count = 1, .tasks = {task}}}};
    apply_defaults(job);
    job.job_modify_index = 1;
    Allocation alloc{.id = id,
                     .namespace_ = "default",
                     .name = id + ".app[0]",
                     .node_id = node,
                     .job_id = id,
                     .task_group = "app"};
    alloc.allocated_resources = share(AllocatedResources());
    alloc.client_status = ClientStatus::running;
    link_job(alloc, share(std::move(job)));
    state.put(alloc.job);
    state.put(share(std::move(alloc)));
  }

  void end(const std::string& id) {
    Allocation alloc = *state.find<Allocation>(id);
    alloc.client_status = ClientStatus::complete;
    state.put(share(std::move(alloc)));
  }

  void claim(const std::string& alloc_id, ClaimStep step, const std::string& node = "a") {
    state.put(share(CsiClaim{.id = alloc_id,
                             .plugin_id = "ebs",
                             .volume_id = {"data"},
                             .alloc_id = alloc_id,
                             .node_id = node,
                             .capability = {"file-system", "single-node-multi-writer"},
                             .step = step}));
  }

  void attach(const std::string& node, AttachStep step) {
    state.put(share(CsiAttachment{.id = node,
                                  .plugin_id = "ebs",
                                  .node_id = node,
                                  .node_name = node,
                                  .volume_id = {"data"},
                                  .step = step}));
  }

  DrainStep step(const std::string& node = "a") const {
    return next_drain_step(state, *state.find<Node>(node), Timestamp(1s));
  }

  Names moved(const std::string& node = "a") const {
    Names ids;
    for (const Ref<Allocation>& alloc : step(node).to_move) {
      ids.insert(alloc->id);
    }
    return ids;
  }

  store::State state;
};

TEST_F(DrainWithVolumes, EvenByForceAPluginOfAnyJobTypeStopsAfterItsVolumes) {
  for (const char* type : {"system", "service", "batch"}) {
    SCOPED_TRACE(type);
    run("plugin", type, "node");
    run("db", "system");
    claim("db", ClaimStep::granted);
    EXPECT_EQ(moved(), Names{"db"});
    EXPECT_EQ(step().waits_for, R"(allocation db to stop using volume "data")");
    end("db");
    claim("db", ClaimStep::withdrawn);
    EXPECT_THAT(moved(), IsEmpty());
    EXPECT_EQ(step().waits_for, R"(volume "data" to be unmounted)");
    claim("db", ClaimStep::revoked);
    EXPECT_EQ(moved(), Names{"plugin"});
    end("plugin");
    EXPECT_TRUE(step().is_complete);
  }
}

TEST_F(DrainWithVolumes, AControllerSeesToTheDetachUnlessAnotherWillLast) {
  run("here", "system", "monolith");
  run("there", "system", "monolith", "b");
  attach("a", AttachStep::detaching);
  put_node("b", DrainStrategy(), "there");
  EXPECT_THAT(moved(), IsEmpty());
  EXPECT_THAT(step().waits_for, HasSubstr(R"(volume "data" to be detached)"));
  put_node("b", std::nullopt, "there");
  EXPECT_EQ(moved(), Names{"here"});
  end("there");
  EXPECT_THAT(moved(), IsEmpty());
  attach("a", AttachStep::detached);
  EXPECT_EQ(moved(), Names{"here"});
}

TEST_F(DrainWithVolumes, TheLastControllerWaitsForOtherDrainsUntilItsDeadline) {
  run("controller", "service", "controller");
  attach("b", AttachStep::attached);
  put_node("a", DrainStrategy());
  EXPECT_EQ(moved(), Names{"controller"});
  put_node("b", DrainStrategy());
  EXPECT_THAT(moved(), IsEmpty());
  put_node("a", DrainStrategy{.deadline = 1s, .force_deadline = Timestamp(1s)});
  EXPECT_EQ(moved(), Names{"controller"});
}

TEST_F(DrainWithVolumes, AServicePluginDoesNotWaitForTheSystemJobThatWaitsForIt) {
  put_node("a", DrainStrategy());
  run("plugin", "service", "monolith");
  run("logs", "system");
  claim("logs", ClaimStep::granted);
  EXPECT_EQ(moved(), Names{"logs"});
  put_node("a", DrainStrategy{.ignore_system_jobs = true});
  EXPECT_TRUE(step().is_complete);
}

TEST_F(DrainWithVolumes, ABuiltInPluginIsGivenTimeToUnmount) {
  claim("gone", ClaimStep::withdrawn);
  EXPECT_FALSE(step().is_complete);
  state.exchange<CsiClaim>("gone", nullptr);
  EXPECT_TRUE(step().is_complete);
}

TEST_F(DrainWithVolumes, AnAllocationMovesOutOfTurnIfAReplacementWaitsForItsDisk) {
  put_node("a", DrainStrategy());
  run("db", "service");
  Job job = *state.find<Allocation>("db")->job;
  job.task_groups.front().count = 2;
  state.put(share(std::move(job)));
  claim("db", ClaimStep::granted);
  EXPECT_THAT(moved(), IsEmpty());

  Allocation replacement = *state.find<Allocation>("db");
  replacement.id = "next";
  replacement.node_id = "b";
  replacement.previous_allocation = "sibling";
  state.put(share(std::move(replacement)));
  claim("next", ClaimStep::waiting, "b");
  EXPECT_EQ(moved(), Names{"db"});
}

}  // namespace
}  // namespace berth::server
