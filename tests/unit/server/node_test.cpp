#include "harness.hpp"

namespace berth::server {
namespace {

class Nodes : public ServerTest {
 protected:
  NodeStatus status_of(const ScriptedNode& node) const {
    return state().find<Node>(node.hello.node.id)->status;
  }
};

TEST_F(Nodes, ASilentNodeIsDownAfterItsTtlAndGraceAndItsWorkMoves) {
  ScriptedNode& doomed = add_node();
  submit(job_file("web"));
  act(doomed);
  const std::string old_id = live("web").at(0)->id;
  const ScriptedNode& spare = add_node();

  doomed.go_silent();
  executor.advance(19s);
  EXPECT_EQ(status_of(doomed), NodeStatus::ready);
  executor.advance(1s);
  EXPECT_EQ(status_of(doomed), NodeStatus::down);
  EXPECT_EQ(summary("web"), (GroupSummary{.starting = 1, .lost = 1}));
  EXPECT_THAT(spare.assigned, SizeIs(1));

  doomed.connect(*server);
  doomed.report(old_id, ClientStatus::running);
  EXPECT_EQ(status_of(doomed), NodeStatus::ready);
  EXPECT_EQ(doomed.assigned.at(old_id)->desired_status, DesiredStatus::stop);
  EXPECT_EQ(state().find<Allocation>(old_id)->client_status, ClientStatus::lost);
}

TEST_F(Nodes, AnAllocationThatWasStoppingIsLostWithItsNode) {
  ScriptedNode& node = add_node();
  submit(job_file("web"));
  act(node);
  call("DELETE /v1/job/web?purge=true");
  node.go_silent();
  executor.advance(20s);
  EXPECT_EQ(state().usage_of(node.hello.node.id).allocations, 0);
}

TEST_F(Nodes, ARestartedServerWaitsForItsNodesButNotForEver) {
  ScriptedNode& back = add_node();
  const ScriptedNode& gone = add_node();
  restart();
  executor.advance(39s);
  back.connect(*server);
  EXPECT_EQ(status_of(gone), NodeStatus::ready);
  executor.advance(1min);
  EXPECT_EQ(status_of(back), NodeStatus::ready);
  EXPECT_EQ(status_of(gone), NodeStatus::down);
}

TEST_F(Nodes, ReconnectingAndHeartbeatsWriteNothing) {
  ScriptedNode& node = add_node();
  const int before = storage->commits;
  node.connect(*server);
  executor.advance(1h);
  EXPECT_TRUE(node.connected);
  EXPECT_EQ(storage->commits, before);
}

TEST_F(Nodes, AStrangerIsRefusedWithTheReason) {
  const ScriptedNode& owner = add_node();
  const std::vector<std::pair<std::function<void(protocol::Hello&)>, std::string>> cases{
      {[](protocol::Hello& hello) { hello.node.secret_id = "guess"; }, "secret differs"},
      {[](protocol::Hello& hello) { hello.cluster_id = "other"; }, "another cluster"},
      {[](protocol::Hello& hello) { hello.region = "mars"; }, "mars"},
      {[](protocol::Hello& hello) { hello.version = 99; }, "protocol 99"},
      {[](protocol::Hello& hello) { hello.node.id = "../x"; }, "not a UUID"},
  };
  for (const auto& [spoil, reason] : cases) {
    ScriptedNode stranger(executor, 1);
    spoil(stranger.hello);
    stranger.connect(*server);
    EXPECT_THAT(stranger.refusal, HasSubstr(reason));
    EXPECT_TRUE(owner.connected);
  }
  EXPECT_THAT(call("GET /v1/node/" + owner.hello.node.id).body, ::testing::Not(HasSubstr("hush")));
}

TEST_F(Nodes, ANodeSpeaksOnlyForItsOwnAllocations) {
  add_node();
  submit(job_file("web"));
  add_node().report(live("web").at(0)->id, ClientStatus::failed);
  EXPECT_EQ(summary("web"), GroupSummary{.starting = 1});
}

TEST_F(Nodes, EligibilityOutlastsAReconnectAndItsReturnPlacesWhatWaited) {
  ScriptedNode& node = add_node();
  const std::string route = "PUT /v1/node/" + node.hello.node.id + "/eligibility";
  call(route, R"({"Eligibility":"ineligible"})");
  node.hello.node.meta["rack"] = "r2";
  node.connect(*server);
  submit(job_file("web"));
  submit(job_file("shipper", 1, "", "system"));
  EXPECT_THAT(node.assigned, IsEmpty());
  call(route, R"({"Eligibility":"eligible"})");
  EXPECT_THAT(node.assigned, SizeIs(2));
}

TEST_F(Nodes, AClientRouteReachesTheAllocationsNode) {
  const ScriptedNode& node = add_node();
  submit(job_file("web"));
  const std::string target = "/v1/client/fs/ls/" + node.assigned.begin()->first + "?path=alloc";
  EXPECT_EQ(call("GET " + target).body, "c1" + target);
  restart();
  EXPECT_EQ(call("GET " + target).status, 503);
}

}  // namespace
}  // namespace berth::server
