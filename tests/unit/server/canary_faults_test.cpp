#include <algorithm>
#include <set>

#include "harness.hpp"
#include "model/drain_request.hpp"

namespace berth::server {
namespace {

class CanaryFaults : public ServerTest {
 protected:
  void release(const std::string& version, const std::string& update, int count = 3) {
    submit(job_file("web", count, "update {\nauto_revert = true\n" + update + "\n}", "service", version));
  }

  void let_all_work() {
    for (int round = 0; round < 8; ++round) {
      for (const auto& node : nodes) {
        act(*node);
      }
      executor.advance(31s);
    }
  }

  std::vector<Ref<Allocation>> canaries() const {
    std::vector<Ref<Allocation>> found = live("web");
    std::erase_if(found, [](const Ref<Allocation>& alloc) { return !is_canary(*alloc); });
    return found;
  }

  ScriptedNode& node_of(const Allocation& alloc) const {
    return **std::ranges::find(nodes, alloc.node_id, [](const auto& node) { return node->hello.node.id; });
  }

  void drain(const std::string& node_id) {
    EXPECT_EQ(call("PUT /v1/node/" + node_id + "/drain", to_json(DrainRequest{DrainSpec{1h}})).status, 200);
  }

  // As in "v1:0", in order.
  std::multiset<std::string> slots() const {
    std::multiset<std::string> found;
    for (const Ref<Allocation>& alloc : live("web")) {
      found.insert(fmt::format("v{}:{}", *alloc->job->version, index_of(*alloc)));
    }
    return found;
  }
};

TEST_F(CanaryFaults, ACanaryThatCanNeverStartEndsInARevert) {
  ScriptedNode& node = add_node();
  release("1", "canary = 1");
  let_all_work();
  release("2", "canary = 1");
  const std::string failing = deployment("web")->id;
  for (int minute = 0; minute < 10; ++minute) {
    for (const Ref<Allocation>& canary : canaries()) {
      node.report(canary->id, ClientStatus::failed);
    }
    executor.advance(1min);
  }
  EXPECT_EQ(state().find<Deployment>(failing)->status, DeploymentStatus::failed);
  let_all_work();
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
  EXPECT_THAT(slots(), ElementsAre("v2:0", "v2:1", "v2:2"));
}

TEST_F(CanaryFaults, ARollbackWaitsForNoPromotion) {
  add_node();
  add_node();
  for (const std::string type : {"service", "system"}) {
    const std::string update =
        fmt::format("update {{\nauto_revert = true\ncanary = {}\n}}", type == "system" ? 50 : 1);
    const int count = type == "system" ? 1 : 3;
    submit(job_file(type, count, update, type, "1"));
    let_all_work();
    submit(job_file(type, count, update, type, "2"));
    const std::string bad = deployment(type)->id;
    for (const auto& node : nodes) {
      act(*node);
    }
    EXPECT_EQ(call("PUT /v1/deployment/promote/" + bad, R"({"All":true})").status, 200);
    EXPECT_EQ(call("PUT /v1/deployment/fail/" + bad, "{}").status, 200);
    let_all_work();
    EXPECT_EQ(deployment(type)->job_version, 2) << type;
    EXPECT_EQ(deployment(type)->status, DeploymentStatus::successful) << type;
    for (const Ref<Allocation>& alloc : live(type)) {
      EXPECT_EQ(alloc->job->version, 2) << type;
    }
  }
}

TEST_F(CanaryFaults, ACanaryThatIsDrainedBeforeItIsHealthyIsReplaced) {
  add_node();
  add_node();
  release("1", "canary = 1\nauto_promote = true");
  let_all_work();
  release("2", "canary = 1\nauto_promote = true");
  const Ref<Allocation> first = canaries().at(0);
  node_of(*first).report(first->id, ClientStatus::running);
  drain(first->node_id);
  EXPECT_NE(canaries().at(0)->node_id, first->node_id);
  let_all_work();
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
  EXPECT_THAT(slots(), ElementsAre("v1:0", "v1:1", "v1:2"));
}

TEST_F(CanaryFaults, ADrainedCanaryWithNowhereToGoEndsAtTheDeadline) {
  ScriptedNode& node = add_node();
  release("1", "canary = 1");
  let_all_work();
  release("2", "canary = 1");
  const std::string failing = deployment("web")->id;
  drain(node.hello.node.id);
  executor.advance(10min);
  EXPECT_THAT(state().find<Deployment>(failing)->status_description, HasSubstr("rolling back"));
}

TEST_F(CanaryFaults, IndexesAreUniqueWhateverIsReplacedDuringTheTrial) {
  for (int node = 0; node < 3; ++node) {
    add_node();
  }
  release("0", "canary = 2", 4);
  let_all_work();
  for (int version = 1; version <= 20; ++version) {
    SCOPED_TRACE(version);
    release(std::to_string(version), "canary = 2\nprogress_deadline = \"100h\"", 4);
    for (int mishap = 0; mishap < 4; ++mishap) {
      const std::vector<Ref<Allocation>> allocs = live("web");
      const Allocation& victim = *allocs[random.below(allocs.size())];
      if (random.below(2) == 0) {
        call("PUT /v1/allocation/" + victim.id + "/stop");
      } else {
        node_of(victim).report(victim.id, ClientStatus::failed);
      }
      call("PUT /v1/job/web/evaluate", R"({"EvalOptions":{"ForceReschedule":true}})");
      if (random.below(2) == 0) let_all_work();
    }
    let_all_work();
    ASSERT_EQ(call("PUT /v1/deployment/promote/" + deployment("web")->id, R"({"All":true})").status, 200);
    let_all_work();
    ASSERT_EQ(deployment("web")->status, DeploymentStatus::successful);
    const auto slot = [version](int index) { return fmt::format("v{}:{}", version, index); };
    ASSERT_THAT(slots(), ElementsAre(slot(0), slot(1), slot(2), slot(3)));
  }
}

// The one canary is healthy on the second node, which falls silent. The first has its stand-in.
class SilentCanary : public CanaryFaults {
 protected:
  SilentCanary() {
    const auto release = [this](const std::string& version) {
      submit(job_file("web", 1, R"(update { canary = 1 }
                                   disconnect {
                                     lost_after = "1h"
                                     reconcile = "keep_original"
                                   })",
                      "service", version));
    };
    release("1");
    act(steady);
    ScriptedNode& edge = add_node();
    set_eligibility("ineligible");
    release("2");
    act(edge);
    set_eligibility("eligible");
    original = canaries().at(0)->id;
    edge.go_silent();
    executor.advance(1min);
  }

  void set_eligibility(const std::string& value) {
    call("PUT /v1/node/" + steady.hello.node.id + "/eligibility", R"({"Eligibility":")" + value + R"("})");
  }

  void come_back() {
    nodes.back()->connect(*server);
    nodes.back()->report(original, ClientStatus::running, true);
  }

  int promote() {
    return call("PUT /v1/deployment/promote/" + deployment("web")->id, R"({"All":true})").status;
  }

  void expect_success_with_the_original() {
    EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
    ASSERT_THAT(live("web"), SizeIs(1));
    EXPECT_EQ(live("web")[0]->id, original);
    EXPECT_THAT(canaries(), IsEmpty());
  }

  ScriptedNode& steady = add_node();
  std::string original;
};

TEST_F(SilentCanary, CanBePromotedOnceItIsBackThoughItsStandInFailed) {
  steady.report(canaries().at(1)->id, ClientStatus::failed);
  EXPECT_EQ(promote(), 400);
  come_back();
  EXPECT_EQ(promote(), 200);
  expect_success_with_the_original();
}

TEST_F(SilentCanary, IsPromotedWithItsStandIn) {
  act(steady);
  EXPECT_EQ(promote(), 200);
  come_back();
  expect_success_with_the_original();
}

}  // namespace
}  // namespace berth::server
