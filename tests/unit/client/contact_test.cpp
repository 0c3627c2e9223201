#include <gtest/gtest.h>

#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using Names = std::vector<std::string>;

class Contact : public ::testing::Test, protected World {
 protected:
  void SetUp() override {
    ASSERT_TRUE(boot());
    run();
  }

  void place(const std::string& name, std::optional<Duration> stop_after,
             const std::string& type = "service") {
    TaskGroup group{.tasks = {make_task(name)}};
    group.disconnect = DisconnectStrategy{.stop_on_client_after = stop_after};
    server.assign(make_alloc(name, type, std::move(group)));
    run();
  }

  void restart_agent() {
    crash();
    ASSERT_TRUE(boot());
  }

  Result<NodeMeta> change_meta(const MetaChanges& changes) {
    Result<NodeMeta> outcome = failure("no answer");
    client->change_meta(changes, [&](const Result<NodeMeta>& meta) { outcome = meta; });
    run();
    return outcome;
  }
};

// A heartbeat is sent every 2.5 s.
TEST_F(Contact, AllWithTheSameTimeStopTogetherCountedFromTheLastGoodHeartbeat) {
  for (const char* name : {"one", "two", "three"}) {
    place(name, 1min, "batch");
    run(20s);
  }
  place("free", std::nullopt);
  run(10min);
  server.silent = true;
  run(57s);
  EXPECT_EQ(host.alive().size(), 4U);
  run(3s);
  EXPECT_EQ(host.alive(), Names{"free"});

  server.silent = false;
  run(30s);
  EXPECT_EQ(status("one"), ClientStatus::lost);
  EXPECT_EQ(host.alive(), Names{"free"});
}

TEST_F(Contact, ARestartOfTheAgentDoesNotStartTheTimeAfresh) {
  place("one", 1min);
  run(10min);
  set_reachable(false);
  run(40s);
  restart_agent();
  run(17s);
  EXPECT_EQ(host.alive(), Names{"one"});
  run(3s);
  EXPECT_TRUE(host.alive().empty());
}

TEST_F(Contact, AnAnswerInTimeStopsNothing) {
  place("one", 1min);
  for (int outage = 0; outage < 3; ++outage) {
    set_reachable(false);
    run(50s);
    restart_agent();
    set_reachable(true);
    run(5s);
  }
  EXPECT_EQ(host.alive(), Names{"one"});
}

TEST_F(Contact, ATimeShorterThanAHeartbeatStopsNothingOnAHealthyNode) {
  place("one", 1s);
  run(1min);
  // Each new description of the node puts the next heartbeat off.
  for (int change = 0; change < 60; ++change) {
    ASSERT_TRUE(change_meta({{"count", std::to_string(change)}}));
  }
  EXPECT_EQ(host.alive(), Names{"one"});
}

TEST_F(Contact, HeartbeatsWriteNothingUnlessAnAllocationDependsOnThem) {
  place("one", 1min);
  place("free", std::nullopt);
  server.stop("one");
  run(10s);
  const int commits = storage->commits;
  run(10min);
  EXPECT_EQ(storage->commits, commits);
}

using DynamicMeta = Contact;

TEST_F(DynamicMeta, ReachesTheServerAndOutlastsARestart) {
  ASSERT_TRUE(change_meta({{"disk.kind", "ssd"}, {"rack", std::nullopt}, {"never", std::nullopt}}));
  const StringMap expected = {{"disk.kind", "ssd"}};
  EXPECT_EQ(server.hellos.back().node.meta, expected);
  server.hellos.clear();
  restart_agent();
  run();
  EXPECT_EQ(server.hellos.front().node.meta, expected);
  EXPECT_EQ(
      to_json(client->meta()),
      R"({"Meta":{"disk.kind":"ssd"},"Dynamic":{"disk.kind":"ssd","rack":null},"Static":{"rack":"r7"}})");
}

TEST_F(DynamicMeta, ARequestWithAnyFaultChangesNothing) {
  for (const char* key : {"", "a/b", "a..b", "9lives", "a b"}) {
    EXPECT_FALSE(change_meta({{"good", "1"}, {key, "1"}})) << key;
  }
  EXPECT_FALSE(change_meta({}));
  EXPECT_FALSE(change_meta({{"big", std::string(70'000, 'x')}}));
  EXPECT_EQ(client->node().meta, node.meta);
}

}  // namespace
}  // namespace berth::client::testing
