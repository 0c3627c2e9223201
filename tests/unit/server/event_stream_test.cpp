#include <set>

#include "provider.hpp"
#include "server/edit.hpp"

namespace berth::server {
namespace {

using ::testing::Contains;
using ::testing::Not;

struct SeenEvent {
  std::string topic;
  std::string type;
  std::string key;
};
BOOST_DESCRIBE_STRUCT(SeenEvent, (), (topic, type, key))

struct Line {
  uint64_t index = 0;
  std::vector<SeenEvent> events;
  uint64_t missed_from = 0;
};
BOOST_DESCRIBE_STRUCT(Line, (), (index, events, missed_from))

class Events : public ProvisioningTest {
 protected:
  std::vector<Exchange> readers;

  // A stream lasts until its reader leaves.
  void TearDown() override {
    for (const Exchange& reader : readers) {
      reader->go_away();
    }
  }

  Exchange subscribe(const std::string& query) {
    return readers.emplace_back(begin("GET /v1/event/stream?" + query));
  }

  // All that the stream has brought, once its reader has caught up.
  std::vector<Line> lines(const Exchange& stream) {
    while (stream->take_more()) {
      executor.settle();
    }
    std::vector<Line> found;
    for (const std::string_view text : split(stream->response.body, '\n')) {
      if (!text.empty()) found.push_back(*from_json<Line>(text));
    }
    return found;
  }

  std::vector<std::string> seen(const Exchange& stream, std::string SeenEvent::* field = &SeenEvent::type) {
    std::vector<std::string> found;
    for (const Line& line : lines(stream)) {
      for (const SeenEvent& event : line.events) {
        found.push_back(event.*field);
      }
    }
    return found;
  }

  std::vector<std::string> keys(const std::string& query) { return seen(subscribe(query), &SeenEvent::key); }

  // One change set with this many events.
  void burst(int count) {
    Edit edit(server->context());
    for (int number = 0; number < count; ++number) {
      edit.put(NodePool{.name = fmt::format("pool-{}", number)});
    }
    edit.commit();
    executor.settle();
  }
};

TEST_F(Events, FollowAnAllocationAndItsServiceThroughTheirLife) {
  ScriptedNode& node = add_node();
  const Exchange allocs = subscribe("topic=Allocation:site");
  const Exchange services = subscribe("topic=Service:web");
  submit(job_file("site"));
  const std::string id = live("site").at(0)->id;
  node.services[id] = {{.id = "a", .name = "web"}};
  node.report(id, ClientStatus::running);
  call("DELETE /v1/job/site");
  node.report(id, ClientStatus::complete);
  call("PUT /v1/system/gc");
  EXPECT_THAT(seen(allocs),
              ElementsAre("PlanResult", "AllocationUpdated", "PlanResult", "AllocationUpdated"));
  EXPECT_THAT(allocs->response.body, Not(HasSubstr("/bin/v1"))) << "an allocation's event leaves out its job";
  EXPECT_THAT(seen(services), ElementsAre("ServiceRegistration", "ServiceDeregistration"));
}

TEST_F(Events, TellWhatHappenedToANode) {
  const Exchange stream = subscribe("topic=Node");
  ScriptedNode& node = add_node();
  const std::string path = "PUT /v1/node/" + node.hello.node.id;
  call(path + "/eligibility", R"({"Eligibility":"ineligible"})");
  call(path + "/drain", R"({"DrainSpec":{}})");
  node.go_silent();
  executor.advance(1min);
  call(path + "/purge");
  EXPECT_THAT(seen(stream), ElementsAre("NodeRegistration", "NodeDrain", "NodeDrain", "NodeDrain",
                                        "NodeStreamEvent", "NodeDeregistration"));
}

TEST_F(Events, WhatFollowsFromAChangeIsNamedAfterIt) {
  ScriptedNode& node = add_node();
  submit(job_file("site"));
  act(node);
  EXPECT_THAT(seen(subscribe("topic=Evaluation")), ElementsAre("JobRegistered", "EvaluationUpdated"));
  EXPECT_THAT(seen(subscribe("topic=Deployment")),
              ElementsAre("PlanResult", "AllocationUpdated", "PlanResult"));
  EXPECT_THAT(seen(subscribe("topic=Job")), ElementsAre("JobRegistered", "PlanResult", "PlanResult"));
}

TEST_F(Events, APurgedJobIsMarkedAsDeleted) {
  submit(job_file("site", 0));
  const Exchange stream = subscribe("topic=Job");
  call("DELETE /v1/job/site");
  EXPECT_THAT(seen(stream), Contains("JobDeregistered"));
  EXPECT_THAT(stream->response.body, Not(HasSubstr(R"("Deleted":true)")));
  call("DELETE /v1/job/site?purge=true");
  EXPECT_EQ(seen(stream).back(), "JobDeregistered");
  EXPECT_THAT(stream->response.body, HasSubstr(R"("Deleted":true)"));
}

TEST_F(Events, CarryNoSecrets) {
  const Exchange stream = subscribe("");
  add_plugin_node();
  CsiVolume volume = spec();
  volume.mount_options.emplace().mount_flags = {"password=hunter2"};
  ASSERT_EQ(create(volume).status, 200);
  EXPECT_THAT(seen(stream, &SeenEvent::topic), ::testing::IsSupersetOf({"Node", "CSIPlugin", "CSIVolume"}));
  EXPECT_THAT(stream->response.body, Not(HasSubstr("hunter2")));
  EXPECT_THAT(stream->response.body, Not(HasSubstr("hush")));
}

TEST_F(Events, AreChosenByTopicKeyAndNamespace) {
  call("PUT /v1/namespace/dev", R"({"Name":"dev"})");
  for (const char* id : {"a", "b:c", "d"}) {
    submit(job_file(id, 0));
  }
  submit(replace_all(job_file("e", 0), "type =", "namespace = \"dev\"\ntype ="));
  const std::string node_id = add_node().hello.node.id;
  const auto distinct = [&](const std::string& query) {
    const std::vector<std::string> all = keys(query);
    return std::set(all.begin(), all.end());
  };
  EXPECT_THAT(distinct("topic=Job:a&topic=Job:b:c&topic=ACLToken"), ElementsAre("a", "b:c"));
  EXPECT_THAT(distinct("topic=Job&topic=Node:*&namespace=dev"), ElementsAre(node_id, "e"));
  EXPECT_THAT(distinct("topic=Job&namespace=*"), SizeIs(4));
  EXPECT_THAT(seen(subscribe("topic=*:a"), &SeenEvent::topic), Contains("Evaluation"));
  EXPECT_THAT(call("GET /v1/event/stream?topic=Jobs").body, HasSubstr("did you mean \"Job\""));
  for (const char* wrong : {"topic=Job:", "topic=", "index=-1", "index=x"}) {
    EXPECT_EQ(call(std::string("GET /v1/event/stream?") + wrong).status, 400) << wrong;
  }
}

TEST_F(Events, AReplaySaysWhenItCannotReachBackFarEnough) {
  settings.events.buffer_size = 2;
  restart();
  const uint64_t start = server->context().store.index();
  for (int round = 0; round < 4; ++round) {
    burst(1);
  }
  const Exchange whole = subscribe(fmt::format("index={}", start + 3));
  EXPECT_THAT(lines(whole), SizeIs(2));
  EXPECT_FALSE(whole->response.headers.contains("X-Berth-Missed-Through"));
  const Exchange partial = subscribe(fmt::format("index={}", start + 2));
  EXPECT_EQ(lines(partial).at(0).index, start + 3);
  EXPECT_EQ(partial->response.headers["X-Berth-Missed-Through"], std::to_string(start + 2));
  restart();
  EXPECT_EQ(subscribe("index=1")->response.headers["X-Berth-Missed-Through"], std::to_string(start + 4));
}

TEST_F(Events, NeverTellOfAChangeThatCouldNotBeStored) {
  const Exchange stream = subscribe("topic=Job");
  storage->fault = failure("disk full");
  EXPECT_EQ(call("PUT /v1/jobs", request_for(job_file("lost"))).status, 500);
  EXPECT_THAT(seen(stream), IsEmpty());
}

TEST_F(Events, AQuietStreamHasHeartbeatsAndAnAbandonedOneIsReleased) {
  const Exchange stream = subscribe("topic=Job");
  const size_t at_first = lines(stream).size();
  executor.advance(10s);
  EXPECT_THAT(lines(stream), SizeIs(at_first + 1));
  EXPECT_THAT(stream->response.body, ::testing::EndsWith("{}\n"));
  stream->go_away();
  readers.clear();
  EXPECT_EQ(stream.use_count(), 1);
}

TEST_F(Events, AStalledReaderIsCutOffAndToldWhileOthersMissNothing) {
  settings.events.buffer_size = 0;
  restart();
  const Exchange stalled = subscribe("topic=NodePool");
  const Exchange brisk = subscribe("topic=NodePool");
  stalled->take_more();
  burst(1500);
  const uint64_t first = server->context().store.index();
  for (int round = 0; round < 4; ++round) {
    lines(brisk);
    executor.advance(5s);
    burst(1500);
  }
  EXPECT_THAT(seen(brisk), SizeIs(7500));
  EXPECT_FALSE(brisk->ended);
  EXPECT_THAT(seen(stalled), SizeIs(1500)) << "the line that was begun, and no other";
  EXPECT_EQ(lines(stalled).back().missed_from, first + 1);
  EXPECT_TRUE(stalled->ended);
}

TEST_F(Events, CanBeTurnedOff) {
  settings.events.enabled = false;
  restart();
  EXPECT_THAT(call("GET /v1/event/stream").body, HasSubstr("enable_event_broker"));
}

}  // namespace
}  // namespace berth::server
