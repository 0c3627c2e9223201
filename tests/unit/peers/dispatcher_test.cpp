#include "peers/dispatcher.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/server.hpp"
#include "support/fake_executor.hpp"
#include "support/recording_responder.hpp"

namespace berth::peers {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum Seat::Kind;

class Dispatch : public ::testing::Test {
 protected:
  Dispatch() { seat(elsewhere, "a"); }

  void seat(Seat::Kind kind, const std::string& server = "") {
    dispatcher->set_seat({kind, server});
    executor.settle();
  }

  std::shared_ptr<testing::RecordingResponder> ask(std::string method, std::string target,
                                                   bool is_passed_on = false) {
    auto caller = std::make_shared<testing::RecordingResponder>();
    dispatcher->handle({std::move(method), std::move(target)}, caller, is_passed_on);
    executor.settle();
    return caller;
  }

  void take(const std::string& where, const Request& /*request*/, std::shared_ptr<Responder> responder) {
    places.push_back(where);
    responder->on_abandoned([this] { ++abandoned; });
    attempts.push_back(std::move(responder));
  }

  testing::FakeExecutor executor;
  std::vector<std::string> places;
  std::vector<std::shared_ptr<Responder>> attempts;
  int abandoned = 0;
  std::shared_ptr<Dispatcher> dispatcher = std::make_shared<Dispatcher>(
      executor, Dispatcher::Ways{.local = std::bind_front(&Dispatch::take, this, "local"),
                                 .remote = std::bind_front(&Dispatch::take, this),
                                 .has_state = [] { return true; },
                                 .silence = [] { return 1500ms; },
                                 .obstacle = [] { return "no majority"; }});
};

TEST_F(Dispatch, OnlyASingleServerTakesARestoreThatNoLinkCouldCarry) {
  const Request restore{"PUT", "/v1/operator/snapshot", {}, std::string(size_t{121} << 20, 'x')};
  const auto refused = std::make_shared<testing::RecordingResponder>();
  dispatcher->handle(restore, refused, false);
  EXPECT_EQ(refused->response.status, 413);
  EXPECT_THAT(refused->response.body, HasSubstr("at most 120 MiB"));
  seat(alone);
  dispatcher->handle(restore, std::make_shared<testing::RecordingResponder>(), false);
  EXPECT_THAT(places, ElementsAre("local"));
}

TEST_F(Dispatch, OnlyAStaleReadIsServedByAFollower) {
  for (const char* target :
       {"/v1/jobs?stale", "/v1/jobs?a=b&stale=true", "/v1/jobs?stale=false", "/v1/stale?x=stale"}) {
    ask("GET", target);
  }
  ask("PUT", "/v1/jobs?stale");
  EXPECT_THAT(places, ElementsAre("local", "local", "a", "a", "a"));
}

TEST_F(Dispatch, AStaleAnswerSaysHowStale) {
  const auto caller = ask("GET", "/v1/jobs?stale");
  seat(vacant);
  attempts[0]->send({200, {{"X-Nomad-KnownLeader", "true"}}});
  EXPECT_EQ(caller->response.headers["X-Nomad-KnownLeader"], "false");
  EXPECT_EQ(caller->response.headers["X-Nomad-LastContact"], "1500");
}

TEST_F(Dispatch, AReadIsAskedAgainAndTheOldAnswerIgnored) {
  seat(here);
  const auto caller = ask("GET", "/v1/jobs");
  seat(vacant);
  attempts[0]->send({200, {}, "old"});
  seat(elsewhere, "b");
  attempts[1]->send({200, {}, "new"});
  EXPECT_THAT(places, ElementsAre("local", "b"));
  EXPECT_EQ(caller->response.body, "new");
  EXPECT_EQ(abandoned, 1);
}

TEST_F(Dispatch, AWriteIsNeverRepeatedUnlessItWasNotBegun) {
  const auto caller = ask("PUT", "/v1/jobs");
  attempts[0]->send(server::not_leading());
  executor.settle();
  seat(elsewhere, "b");
  attempts[1]->send({503, {}, "lost the connection"});
  seat(elsewhere, "c");
  EXPECT_THAT(places, ElementsAre("a", "b"));
  EXPECT_THAT(caller->response.body, HasSubstr("may or may not"));
}

TEST_F(Dispatch, ACommandInATaskIsNotRunAgain) {
  const auto caller = std::make_shared<testing::RecordingResponder>();
  dispatcher->handle({"GET", "/v1/client/allocation/a/exec", {{"upgrade", "websocket"}}}, caller, false);
  seat(elsewhere, "b");
  EXPECT_THAT(places, ElementsAre("a"));
  EXPECT_EQ(caller->response.status, 503);
}

TEST_F(Dispatch, WithoutALeaderItWaitsAndThenSaysWhy) {
  seat(vacant);
  const auto refused = ask("PUT", "/v1/jobs");
  executor.advance(leader_patience - 1s);
  const auto served = ask("PUT", "/v1/jobs");
  executor.advance(1s);
  seat(here);
  EXPECT_EQ(refused->response.body, "No cluster leader: no majority");
  EXPECT_THAT(places, ElementsAre("local"));
}

TEST_F(Dispatch, WhatWasPassedOnGoesNoFurther) {
  EXPECT_TRUE(ask("GET", "/v1/jobs", true)->response.headers.contains(server::not_leading_header));
  EXPECT_TRUE(places.empty());
}

TEST_F(Dispatch, AStreamBreaksWithItsLeaderAndEndsWithItsCaller) {
  const auto broken = ask("GET", "/v1/event/stream");
  attempts[0]->begin({});
  ask("GET", "/v1/jobs?index=5")->go_away();
  EXPECT_EQ(abandoned, 1);
  seat(elsewhere, "b");
  EXPECT_TRUE(broken->aborted);
  EXPECT_THAT(places, ElementsAre("a", "a"));
}

}  // namespace
}  // namespace berth::peers
