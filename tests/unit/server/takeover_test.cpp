#include <algorithm>

#include "harness.hpp"
#include "model/drain_request.hpp"

namespace berth::server {
namespace {

class Takeovers : public ServerTest {
 protected:
  ScriptedNode& add_docker_node() {
    ScriptedNode& node = add_node();
    node.hello.node.attributes["driver.docker"] = "1";
    node.hello.node.drivers["docker"] = {.detected = true, .healthy = true};
    node.connect(*server);
    return node;
  }

  Ref<Allocation> now(const Ref<Allocation>& alloc) const { return state().find<Allocation>(alloc->id); }
  bool serves(const Ref<Allocation>& alloc) const { return !is_terminal(*now(alloc)); }

  std::vector<Ref<Allocation>> successors() const {
    std::vector<Ref<Allocation>> found = live("web");
    std::erase_if(found, [](const Ref<Allocation>& alloc) { return !alloc->takeover; });
    return found;
  }
};

// One node, and one static port that old and new both need.
class PullFirst : public Takeovers {
 protected:
  void release(const std::string& image, const std::string& update = "", const std::string& in_task = "",
               const std::string& type = "service") {
    submit(fmt::format(R"(job "web" {{
      type = "{}"
      group "app" {{
        update {{
          {}
        }}
        network {{
          port "http" {{ static = 80 }}
        }}
        task "main" {{
          driver = "docker"
          config {{ image = "{}" }}
          resources {{ memory = 600 }}
          {}
        }}
      }}
    }})",
                       type, update, image, in_task));
  }

  Ref<Allocation> establish(const std::string& update = "", const std::string& type = "service") {
    release("app:1", update, "", type);
    act(node);
    return live("web").at(0);
  }

  void report_images(const Ref<Allocation>& alloc) { node.send({.id = alloc->id, .has_images = true}); }

  ScriptedNode& node = add_docker_node();
};

TEST_F(PullFirst, TheOldAllocationStopsOnlyOnceTheNewHasItsImages) {
  const Ref<Allocation> old = establish();
  release("app:2");
  const Ref<Allocation> fresh = successors().at(0);
  EXPECT_EQ(fresh->previous_allocation, old->id);
  restart();
  node.connect(*server);
  executor.advance(1min);
  EXPECT_THAT(live("web"), SizeIs(2));

  report_images(fresh);
  EXPECT_EQ(node.assigned.at(old->id)->desired_status, DesiredStatus::stop);
  EXPECT_EQ(now(old)->next_allocation, fresh->id);
  EXPECT_EQ(node.assigned.at(fresh->id)->takeover, nullptr);
  act(node);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
}

TEST_F(PullFirst, AFailedPullIsRescheduledBesideTheSameOldAllocation) {
  const Ref<Allocation> old = establish();
  release("app:2");
  const Ref<Allocation> first = successors().at(0);
  node.report(first->id, ClientStatus::failed);
  executor.advance(31s);
  const Ref<Allocation> second = successors().at(0);
  EXPECT_EQ(second->takeover->from, old->id);
  EXPECT_EQ(now(first)->next_allocation, second->id);
  EXPECT_TRUE(serves(old));
  report_images(second);
  EXPECT_FALSE(serves(old));
}

TEST_F(PullFirst, APullThatHangsFailsTheDeploymentAndTheRevertRestartsNothing) {
  const Ref<Allocation> old = establish("auto_revert = true");
  release("app:2", "auto_revert = true");
  const Ref<Allocation> stuck = successors().at(0);
  node.report(stuck->id, ClientStatus::pending, false);
  report_images(stuck);  // Too late.
  executor.advance(10min);
  EXPECT_FALSE(serves(stuck));
  ASSERT_THAT(live("web"), SizeIs(1));
  EXPECT_EQ(live("web")[0]->id, old->id);
  EXPECT_EQ(now(old)->job->version, 2U);
}

TEST_F(PullFirst, ANewerVersionTakesThePlaceOfOneThatIsStillPulling) {
  const Ref<Allocation> old = establish();
  release("app:2");
  const Ref<Allocation> stuck = successors().at(0);
  release("app:3");
  EXPECT_FALSE(serves(stuck));
  EXPECT_EQ(summary("web").queued, 0);
  node.report(stuck->id, ClientStatus::complete);
  EXPECT_EQ(successors().at(0)->job->version, 2U);
  EXPECT_TRUE(serves(old));
}

TEST_F(PullFirst, TheReplacementStartsAtOnceIfTheOldAllocationFails) {
  const Ref<Allocation> old = establish();
  release("app:2");
  const Ref<Allocation> fresh = successors().at(0);
  node.report(old->id, ClientStatus::failed);
  executor.advance(1min);
  ASSERT_THAT(live("web"), SizeIs(1));
  EXPECT_EQ(node.assigned.at(fresh->id)->takeover, nullptr);
}

TEST_F(PullFirst, ASystemJobKeepsItsOldAllocationWhenThePullFails) {
  const Ref<Allocation> old = establish("", "system");
  release("app:2", "", "", "system");
  node.report(successors().at(0)->id, ClientStatus::failed);
  executor.advance(1h);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::failed);
  ASSERT_THAT(live("web"), SizeIs(1));
  EXPECT_TRUE(serves(old));
}

TEST_F(PullFirst, AFailedPullDoesNotKeepASystemJobOnANodeThatNoLongerSuits) {
  establish("max_parallel = 0", "system");
  release("app:2", "max_parallel = 0", "", "system");
  node.report(successors().at(0)->id, ClientStatus::failed);
  node.hello.node.node_pool = "other";
  node.connect(*server);
  EXPECT_THAT(live("web"), IsEmpty());
}

TEST_F(PullFirst, ThereIsNoWaitForAnImageThatIsInUseOrWhenItIsTurnedOff) {
  const Ref<Allocation> old = establish();
  release("app:1", "", R"(env { A = "b" })");
  EXPECT_FALSE(serves(old));
  act(node);
  release("app:2", "pull_first = false");
  EXPECT_THAT(live("web"), SizeIs(1));
  EXPECT_THAT(successors(), IsEmpty());
}

TEST_F(PullFirst, AnOlderClientThatJustStartsTheReplacementEndsTheWait) {
  const Ref<Allocation> old = establish();
  release("app:2");
  node.report(successors().at(0)->id, ClientStatus::running);
  EXPECT_FALSE(serves(old));
}

class Surge : public Takeovers {
 protected:
  std::vector<Ref<Allocation>> establish(int count, const std::string& in_group = "") {
    submit(job_file("web", count, "migrate { surge = true }\n" + in_group));
    act(old_node);
    return live("web");
  }

  void request(const DrainRequest& drain) {
    EXPECT_EQ(call("PUT /v1/node/" + old_node.hello.node.id + "/drain", to_json(drain)).status, 200);
  }
  void drain() { request({.drain_spec = DrainSpec{1h}}); }
  const Node& record() const { return *state().find<Node>(old_node.hello.node.id); }

  ScriptedNode& old_node = add_node();
};

TEST_F(Surge, EachOldAllocationServesUntilItsReplacementIsHealthy) {
  const std::vector<Ref<Allocation>> old = establish(2);
  ScriptedNode& fresh = add_node();
  drain();
  for (int64_t left = 2; left > 0; --left) {
    act(fresh, std::nullopt);
    ASSERT_THAT(successors(), SizeIs(1));
    EXPECT_EQ(std::ranges::count_if(old, [&](const auto& alloc) { return serves(alloc); }), left);
    EXPECT_THAT(record().status_description, HasSubstr("to be healthy"));
    restart();
    old_node.connect(*server);
    fresh.connect(*server);
    act(fresh);
  }
  act(old_node);
  EXPECT_FALSE(record().drain);
  ASSERT_THAT(live("web"), SizeIs(2));
  EXPECT_NE(live("web")[0]->name, live("web")[1]->name);
}

TEST_F(Surge, TheDeadlineEndsTheWaitForAnUnhealthyReplacement) {
  const Ref<Allocation> old = establish(1).at(0);
  ScriptedNode& fresh = add_node();
  drain();
  act(fresh, false);
  const Ref<Allocation> unhealthy = successors().at(0);
  executor.advance(1h - 1s);
  EXPECT_TRUE(serves(old));
  EXPECT_THAT(record().status_description, HasSubstr("is unhealthy"));
  executor.advance(1s);
  ASSERT_THAT(live("web"), SizeIs(1));
  EXPECT_EQ(now(old)->next_allocation, unhealthy->id);
}

TEST_F(Surge, WithoutRoomTheOldAllocationServesAndAFailedReplacementIsRescheduled) {
  const Ref<Allocation> old = establish(1).at(0);
  drain();
  EXPECT_THAT(record().status_description, HasSubstr("to be placed"));
  ScriptedNode& fresh = add_node();
  fresh.report(successors().at(0)->id, ClientStatus::failed);
  executor.advance(31s);
  EXPECT_TRUE(serves(old));
  act(fresh);
  EXPECT_FALSE(serves(old));
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(Surge, CancellingTheDrainStopsTheReplacement) {
  const Ref<Allocation> old = establish(1).at(0);
  add_node();
  drain();
  request({.mark_eligible = true});
  ASSERT_THAT(live("web"), SizeIs(1));
  EXPECT_TRUE(serves(old));
}

TEST_F(Surge, ScalingDownStopsBothHalvesOfASurge) {
  establish(1);
  add_node();
  drain();
  ASSERT_THAT(live("web"), SizeIs(2));
  submit(job_file("web", 0, "migrate { surge = true }"));
  EXPECT_THAT(live("web"), IsEmpty());
}

TEST_F(Surge, AVolumeWithOneWriterMeansThatTheOldAllocationStopsFirst) {
  const std::string volume = R"(volume "data" {
    type = "host"
    source = "data"
    access_mode = "single-node-single-writer"
  })";
  old_node.hello.node.host_volumes["data"] = {.path = "/data"};
  old_node.connect(*server);
  const Response checked =
      call("PUT /v1/validate/job", request_for(job_file("web", 1, "migrate { surge = true }\n" + volume)));
  EXPECT_THAT(checked.body, HasSubstr("surge has no effect"));
  const Ref<Allocation> old = establish(1, volume).at(0);
  drain();
  EXPECT_FALSE(serves(old));
}

}  // namespace
}  // namespace berth::server
