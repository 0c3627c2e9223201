#include <gmock/gmock.h>

#include "api/monitor_routes.hpp"
#include "support/fake_executor.hpp"
#include "support/recording_responder.hpp"

namespace berth::api {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

class AgentMonitor : public ::testing::Test {
 protected:
  AgentMonitor() {
    router.add({own_monitor_route(feed, executor)});
    log::set_sink([this](log::Level level, std::string_view line) { feed.publish({level, {}, line}); });
  }
  ~AgentMonitor() override {
    reader->go_away();
    log::set_sink(nullptr);
    log::set_threshold(log::Level::info);
  }

  void follow(const std::string& query) { router.handle({"GET", "/v1/agent/monitor?" + query}, reader); }

  berth::testing::FakeExecutor executor;
  LogFeed feed;
  Router router;
  std::shared_ptr<berth::testing::RecordingResponder> reader =
      std::make_shared<berth::testing::RecordingResponder>();
};

TEST_F(AgentMonitor, HasALevelOfItsOwn) {
  std::string own;
  const Subscription output =
      feed.listen(log::Level::warn, [&](const LogEntry& entry) { own += entry.message; });
  follow("log_level=DEBUG&plain=true&log_json=true");
  log::debug("a \"detail\"");
  executor.settle();
  EXPECT_THAT(reader->response.body, EndsWith("\"@level\":\"debug\",\"@message\":\"a \\\"detail\\\"\"}\n"));
  EXPECT_EQ(own, "");
}

TEST_F(AgentMonitor, DropsWhatASlowReaderCannotTakeAndSaysSo) {
  follow("plain=true");
  for (int i = 0; i < 2000; ++i) {
    log::info("{:1000}", i);
    executor.settle();
  }
  EXPECT_TRUE(reader->take_more());
  EXPECT_LT(reader->response.body.size(), monitor_backlog_bytes + 4096);
  EXPECT_THAT(reader->response.body.substr(monitor_backlog_bytes - 1000),
              HasSubstr("too slow, and missed 1"));
  reader->take_more();
  log::warn("again");
  executor.settle();
  EXPECT_TRUE(reader->response.body.ends_with("[WARN]  again\n"));
}

TEST_F(AgentMonitor, KeepsAQuietStreamOfFramesAlive) {
  follow("");
  executor.advance(11s);
  EXPECT_EQ(reader->response.body, "{}");
}

TEST_F(AgentMonitor, RefusesAnUnknownLevel) {
  follow("log_level=loud");
  EXPECT_EQ(reader->response.status, 400);
}

}  // namespace
}  // namespace berth::api
