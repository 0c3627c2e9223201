#include "consul/registrar.hpp"

#include <gmock/gmock.h>

#include "fake_consul.hpp"

namespace berth::consul {
namespace {

using client::CheckStatus;
using client::OfferedService;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

OfferedService service(const std::string& name, const std::string& check_type = "tcp") {
  OfferedService made{.id = name, .name = name, .tags = {"a"}, .address = "10.0.0.1", .port = 80};
  const ServiceCheck spec{.name = "up", .type = check_type, .interval = 1s, .timeout = 1s};
  if (!check_type.empty()) made.checks = {{name + "-check", spec, "10.0.0.1", 80}};
  return made;
}

class Registering : public ::testing::Test {
 protected:
  Registering() { restart(); }

  void restart(const std::string& agent = "box@10.0.0.1:4646") {
    registrar.emplace(executor, api, task_id_prefix, agent);
    registrar->set_consul(Fingerprint{oldest_version});
  }

  void offer(std::vector<OfferedService> services, const std::string& alloc = "a1") {
    withdrawn = false;
    registrar->offer(alloc, std::move(services),
                     {.withdrawn = [this] { withdrawn = true; },
                      .observed = [this](const client::RegistryReport& latest) { seen = latest; }});
  }

  void establish(std::vector<OfferedService> services) {
    offer(std::move(services));
    registrar->start("node-1");
    executor.advance(1s);
    consul.take_writes();
  }

  FakeConsul::Check& only_check() { return consul.checks.begin()->second; }
  ServiceDetails& only_service() { return consul.services.begin()->second.details; }

  testing::FakeExecutor executor;
  FakeConsul consul{executor};
  Api api = consul.api();
  client::RegistryReport seen;
  bool withdrawn = false;
  std::optional<Registrar> registrar;
};

TEST_F(Registering, WhatIsUnchangedIsNeverWrittenAgainEvenAfterARestart) {
  establish({service("web"), service("plain", "")});
  EXPECT_THAT(consul.names(), ElementsAre("plain", "web"));
  offer({service("web"), service("plain", "")});
  executor.advance(1min);
  restart();
  offer({service("web"), service("plain", "")});
  registrar->start("node-1");
  executor.advance(1min);
  EXPECT_THAT(consul.take_writes(), IsEmpty());
  EXPECT_TRUE(seen.services.at("web").ok());
}

TEST_F(Registering, StraysGoOnlyOnceTheClientHasRestored) {
  establish({service("web")});
  restart();
  const int calls = consul.calls;
  executor.advance(1min);
  EXPECT_EQ(consul.calls, calls);
  registrar->start("node-1");
  executor.advance(1s);
  EXPECT_THAT(consul.take_writes(), ElementsAre("deregister web"));
}

TEST_F(Registering, EitherMarkMakesAStrayOursAndNeitherLeavesItAlone) {
  for (const auto& [agent, node, left] :
       {std::tuple("box@10.0.0.1:4646", "wiped", 0), std::tuple("moved", "node-1", 0),
        std::tuple("neighbour", "node-2", 1)}) {
    restart();
    establish({service("web")});
    restart(agent);
    registrar->start(node);
    executor.advance(10s);
    EXPECT_THAT(consul.names(), SizeIs(left)) << agent;
  }
}

TEST_F(Registering, OtherPeoplesServicesAndChecksStay) {
  consul.services["_nomad-task-a1-web"] = {"nomad's"};
  establish({service("web")});
  consul.checks["_service_maintenance:web"] = {consul.services.begin()->first};
  OfferedService changed = service("web");
  changed.checks[0].spec.interval = 2s;
  executor.advance(5s);
  offer({changed});
  executor.advance(5s);
  EXPECT_THAT(consul.take_writes(), ElementsAre("register web", "check/deregister"));
  EXPECT_THAT(consul.checks, SizeIs(2));
  offer({});
  executor.advance(5s);
  EXPECT_THAT(consul.names(), ElementsAre("nomad's"));
}

TEST_F(Registering, WhatSomeoneDeletesOrChangesIsPutBack) {
  establish({service("web")});
  const std::vector<std::function<void()>> meddling = {
      [&] { consul.checks.clear(); },
      [&] { consul.services.clear(); },
      [&] { only_service().port = 81; },
      [&] { only_service().tags = {"b"}; },
      [&] { only_service().tagged_addresses["lan_ipv4"].port = 81; },
  };
  for (const auto& meddle : meddling) {
    meddle();
    executor.advance(5s);
    EXPECT_THAT(consul.take_writes(), ElementsAre("register web"));
  }
}

TEST_F(Registering, OverriddenTagsStayUntilTheJobChangesItsOwn) {
  OfferedService web = service("web");
  web.enable_tag_override = true;
  establish({web});
  only_service().tags = {"leader"};
  executor.advance(10s);
  EXPECT_THAT(only_service().tags, ElementsAre("leader"));
  web.tags = {"promoted"};
  offer({web});
  executor.advance(1s);
  EXPECT_THAT(only_service().tags, ElementsAre("promoted"));
}

TEST_F(Registering, AWithdrawalIsToldOnlyOnceConsulHasAnswered) {
  establish({service("web")});
  consul.latency = 2s;
  offer({});
  executor.advance(1900ms);
  EXPECT_THAT(consul.take_writes(), ElementsAre("deregister web"));
  EXPECT_FALSE(withdrawn);
  executor.advance(200ms);
  EXPECT_TRUE(withdrawn);
}

TEST_F(Registering, ARegistrationWhoseAnswerWasLostIsStillUndone) {
  establish({});
  consul.loses_write_answers = true;
  offer({service("web")});
  executor.settle();
  consul.loses_write_answers = false;
  offer({});
  executor.advance(10ms);
  EXPECT_THAT(consul.take_writes(), ElementsAre("register web", "deregister web"));
  EXPECT_TRUE(withdrawn);
}

TEST_F(Registering, AListingFromBeforeAWriteIsNotBelieved) {
  establish({});
  consul.listing_latency = 4s;
  for (int round = 0; round < 10; ++round) {
    offer({service("web")});
    executor.advance(7s);
    offer({});
    executor.advance(3s);
    EXPECT_THAT(consul.take_writes(), ElementsAre("register web", "deregister web"));
  }
}

TEST_F(Registering, ARefusalIsNamedHoldsUpNoOtherAndIsTriedAgainSlowly) {
  consul.forbidden_names = {"bad"};
  establish({service("bad"), service("good")});
  EXPECT_THAT(consul.names(), ElementsAre("good"));
  EXPECT_THAT(seen.services.at("bad").error().message, HasSubstr("Permission denied (HTTP 403)"));
  executor.advance(1min);
  EXPECT_THAT(consul.take_writes(), SizeIs(::testing::Le(8)));
  consul.forbidden_names = {};
  executor.advance(17s);
  EXPECT_TRUE(seen.services.at("bad").ok());
}

TEST_F(Registering, ARefusedServiceHoldsUpNoStop) {
  consul.forbidden_names = {"bad"};
  establish({service("bad")});
  offer({});
  executor.advance(10ms);
  EXPECT_TRUE(withdrawn);
}

TEST_F(Registering, ANewChecksResultIsSeenPromptly) {
  establish({service("web")});
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::pending);
  only_check().output = "refused";
  executor.advance(110ms);
  EXPECT_EQ(seen.checks.at("web-check"), (client::CheckOutcome{CheckStatus::critical, "refused"}));
  only_check().status = "passing";
  executor.advance(110ms);
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::passing);
}

TEST_F(Registering, AnInitialStatusIsNoResult) {
  OfferedService web = service("web");
  web.checks[0].spec.initial_status = "passing";
  establish({web});
  EXPECT_EQ(only_check().status, "passing");
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::pending);
  only_check().output = "connected";
  executor.advance(110ms);
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::passing);
}

TEST_F(Registering, AConsulThatDiscardsOutputIsBelievedOnceTheCheckMustHaveRun) {
  establish({service("web")});
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::pending);
  executor.advance(1500ms);
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::critical);
  only_check().status = "passing";
  executor.advance(110ms);
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::passing);
}

TEST_F(Registering, AChangedCheckBeginsAsTheServiceStoodAndCountsOnlyOnceItHasRun) {
  OfferedService web = service("web");
  establish({web});
  for (const std::string status : {"passing", "critical"}) {
    only_check().status = status;
    only_check().output = "ran";
    executor.advance(1s);
    web.checks[0].spec.interval += 10s;
    offer({web});
    executor.advance(1s);
    ASSERT_THAT(consul.checks, SizeIs(1));
    EXPECT_EQ(only_check().status, status);
    EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::pending);
  }
}

TEST_F(Registering, ACheckThatConsulHasLostBeginsAsCritical) {
  establish({service("web", "")});
  offer({service("web")});
  executor.advance(1s);
  EXPECT_EQ(only_check().status, "passing");
  consul.checks.clear();
  executor.advance(5s);
  EXPECT_EQ(only_check().status, "critical");
}

TEST_F(Registering, AnOutageGivesNoStatusesAndAnEmptyConsulIsFilledAgain) {
  establish({service("web")});
  consul.is_down = true;
  seen = {};
  executor.advance(3s);
  EXPECT_THAT(seen.services, IsEmpty());
  registrar->set_consul(failure("it has gone"));
  executor.advance(2s);
  EXPECT_EQ(seen.services.at("web").error().message, "it has gone");
  EXPECT_THAT(seen.checks, IsEmpty());

  consul.services.clear();
  consul.checks.clear();
  consul.is_down = false;
  executor.advance(2s);
  EXPECT_THAT(consul.names(), ElementsAre("web"));
  EXPECT_TRUE(seen.services.at("web").ok());
}

TEST_F(Registering, NoStopWaitsForAConsulThatHasGone) {
  establish({service("web")});
  consul.is_down = true;
  registrar->set_consul(failure("it has gone"));
  offer({});
  executor.advance(10ms);
  EXPECT_TRUE(withdrawn);
  consul.is_down = false;
  executor.advance(5s);
  EXPECT_THAT(consul.names(), IsEmpty());
}

TEST_F(Registering, AConsulThatWasNeverThereIsNamed) {
  registrar.emplace(executor, api, task_id_prefix, "box");
  registrar->set_consul(failure("there is none"));
  establish({service("web")});
  EXPECT_EQ(seen.services.at("web").error().message, "there is none");
  EXPECT_EQ(consul.calls, 0);
}

TEST_F(Registering, ASlowConsulGetsFewCallsAtATimeAndRemovalsFirst) {
  establish({service("old")});
  consul.latency = 3s;
  for (int i = 0; i < 40; ++i) {
    offer({service("web")}, fmt::format("b{}", i));
  }
  offer({});
  executor.advance(40s);
  EXPECT_EQ(consul.take_writes().front(), "deregister old");
  EXPECT_THAT(consul.services, SizeIs(40));
  EXPECT_LE(consul.most_open_calls, 6);
}

TEST_F(Registering, OnlyAScriptsLatestResultIsSentAndAgainAfterALoss) {
  offer({service("web", "script")});
  registrar->report_script("a1", "web-check", {CheckStatus::critical, "first"});
  registrar->report_script("a1", "web-check", {CheckStatus::warning, "second"});
  registrar->report_script("a1", "unknown", {CheckStatus::passing});
  registrar->start("node-1");
  executor.advance(5s);
  EXPECT_THAT(consul.take_writes(), ElementsAre("register web", "update warning"));
  consul.checks.clear();
  executor.advance(5s);
  EXPECT_EQ(only_check().output, "second");

  registrar->report_script("a1", "web-check", {CheckStatus::critical, ""});
  executor.advance(2s);
  EXPECT_EQ(seen.checks.at("web-check").status, CheckStatus::critical);
}

}  // namespace
}  // namespace berth::consul
