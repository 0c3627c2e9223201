#include "client/self_drain.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/node.hpp"
#include "support/fake_executor.hpp"

namespace berth::client {
namespace {

using ::testing::HasSubstr;

// The server holds each request until the test answers it.
class SelfDraining : public ::testing::Test {
 protected:
  void answer(Response response) {
    std::exchange(waiting, nullptr)->send(std::move(response));
    executor.advance(1s);
  }

  berth::testing::FakeExecutor executor;
  Request request;
  std::shared_ptr<Responder> waiting;
  std::optional<Status> outcome;
  SelfDrain drain{executor,
                  [this](Request latest, std::shared_ptr<Responder> responder) {
                    request = std::move(latest);
                    waiting = std::move(responder);
                  },
                  "n1", DrainSpec{1min}, [this](Status status) { outcome = std::move(status); }};
};

TEST_F(SelfDraining, OutlastsAnOutageAndEndsWithTheDrain) {
  answer({.status = 503});
  EXPECT_EQ(request.target, "/v1/node/n1/drain");
  answer({});
  answer({.body = to_json(Node{.drain = true, .modify_index = 7})});
  answer({.status = 503});
  EXPECT_THAT(request.target, HasSubstr("index=7"));
  EXPECT_FALSE(outcome);
  answer({.body = to_json(Node{.last_drain = DrainMetadata{.status = DrainStatus::complete}})});
  EXPECT_TRUE(outcome && *outcome);
}

TEST_F(SelfDraining, GivesUpOnAServerThatStaysAway) {
  const Instant began = executor.now();
  while (waiting) {
    answer({.status = 503, .body = "no connection"});
  }
  ASSERT_TRUE(outcome && !*outcome);
  EXPECT_EQ(outcome->error().message, "no connection");
  EXPECT_GE(executor.now() - began, SelfDrain::patience);
}

}  // namespace
}  // namespace berth::client
