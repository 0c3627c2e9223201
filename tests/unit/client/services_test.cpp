#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fake_services.hpp"
#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Names = std::vector<std::string>;

const CheckOutcome refused{CheckStatus::critical, "connection refused"};
const CheckOutcome broken{CheckStatus::critical, "status 500: no database", 500};

ServiceCheck make_check(std::string name = "alive") {
  return {.name = std::move(name), .type = "http", .path = "/", .interval = 10s, .timeout = 2s};
}

Service make_service(std::string provider = "nomad", List<ServiceCheck> checks = {make_check()}) {
  return {.name = "web", .port_label = "http", .checks = std::move(checks), .provider = std::move(provider)};
}

class Services : public ::testing::Test, protected World {
 protected:
  Services() {
    prober = &probes;
    consul = &registry;
    group.update = {.min_healthy_time = 5s, .healthy_deadline = 60s};
  }
  ~Services() override { crash(); }
  void SetUp() override { ASSERT_TRUE(boot()); }

  Task& main() { return group.tasks.front(); }

  // Again for an update in place, which has a deployment of its own.
  void place(bool is_canary = false) {
    run();
    Allocation alloc = make_alloc("a1", "service", group, ++version);
    alloc.allocated_resources = share(AllocatedResources{
        .shared = {.ports = {{.label = "http", .value = 21000, .to = 80, .host_ip = "10.0.0.1"}}}});
    if (is_deployed) alloc.deployment_id = fmt::format("d{}", version);
    if (is_canary) alloc.deployment_status = {.canary = true};
    server.assign(std::move(alloc));
    run();
  }

  // Consul is asked once a second.
  void watch(CheckStatus status, Duration time) {
    for (; time > 0s; time -= 1s) {
      registry.observe(status);
      run(1s);
    }
  }

  void script_gives(const std::string& output, int exit_code) {
    host.process("main").answer_command = [=, this](const drivers::CommandCallbacks& callbacks) {
      return std::make_unique<FakeScript>(executor, callbacks, output, exit_code);
    };
  }

  // A script's task must be there before it can be told what to answer.
  void place_with_script(const std::string& provider, const std::string& output, int exit_code) {
    place();
    script_gives(output, exit_code);
    ServiceCheck check = make_check();
    check.type = "script";
    check.command = "/bin/probe";
    check.args = {"${NOMAD_TASK_NAME}"};
    check.task_name = "main";
    group.services = {make_service(provider, {check})};
    place();
  }

  const ServiceInstances& instances() { return server.reports["a1"].services; }
  bool takes_traffic() { return instances().size() == 1 && instances().front().healthy; }
  std::optional<bool> health() { return server.reports["a1"].healthy; }
  CheckResult result() { return (*client->check_results("a1")).begin()->second; }

  Names messages(const std::string& name = "main") {
    Names texts;
    for (const TaskEvent& event : task(name).events) {
      texts.push_back(event.display_message);
    }
    return texts;
  }

  FakeProber probes{executor};
  FakeRegistry registry;
  TaskGroup group{.tasks = {make_task()}};
  uint64_t version = 0;
  bool is_deployed = true;
};

TEST_F(Services, AnInstanceHasItsVariablesFilledIn) {
  main().env = {{"TIER", "front"}};
  Service& service = main().services.emplace_back(make_service());
  service.name = "web-${TIER}";
  service.tags = {"rack=${meta.rack}", "${NOMAD_ALLOC_INDEX}", "Host(`${unknown}`)"};
  service.checks[0].path = "/${NOMAD_TASK_NAME}";
  place();
  EXPECT_EQ(instances(), (ServiceInstances{{.id = "_nomad-task-a1-main-web-front-http",
                                            .name = "web-front",
                                            .tags = {"rack=r7", "3", "Host(`${unknown}`)"},
                                            .address = "10.0.0.1",
                                            .port = 21000,
                                            .healthy = true}}));
  EXPECT_EQ(probes.latest.spec.path, "/main");
  EXPECT_EQ(result(),
            (CheckResult{result().id, "alive", "job-main.app[3]", "healthiness", "fine", "web-front", "main",
                         "success", 200, executor.wall_time().time_since_epoch() / 1s}));
}

TEST_F(Services, AServiceThatCannotBeResolvedIsNamedAndFailsItsDeployment) {
  group.services = {make_service(), make_service()};
  group.services[1].name = "db-${meta.absent}";
  place();
  EXPECT_TRUE(takes_traffic());
  EXPECT_THAT(messages(), Contains(AllOf(HasSubstr("is not registered"), HasSubstr("${meta.absent}"))));
  run(60s);
  EXPECT_EQ(health(), false);
}

TEST_F(Services, TextsThatGrowAreBounded) {
  main().env = {{"BIG", std::string(100'000, 'x')}};
  main().services = {make_service()};
  main().services[0].tags.assign(1000, "${BIG}");
  place();
  EXPECT_THAT(instances(), IsEmpty());
  EXPECT_THAT(messages(), Contains(HasSubstr("exceed 256 KiB")));
}

TEST_F(Services, PromotionAndUpdatesChangeTagsWithoutAGapOrARestart) {
  group.services = {make_service()};
  group.services[0].tags = {"live"};
  group.services[0].canary_tags = {"canary"};
  place(true);
  EXPECT_EQ(instances().at(0).tags, StringList{"canary"});

  server.on_report = [](const protocol::AllocReport& report) { EXPECT_TRUE(report.services.at(0).healthy); };
  place();
  EXPECT_EQ(instances().at(0).tags, StringList{"live"});
  group.services[0].checks.push_back(make_check("added"));
  place();
  EXPECT_EQ(probes.runs, (std::map<std::string, int>{{"added", 1}, {"alive", 1}}));
  EXPECT_EQ(host.starts().size(), 1);
}

TEST_F(Services, AChangedCheckMustPassAnew) {
  group.services = {make_service()};
  place();
  run(10s);
  ASSERT_EQ(health(), true);
  group.services[0].checks[0].path = "/other";
  probes.answers["alive"] = broken;
  place();
  run(60s);
  EXPECT_EQ(health(), false);
}

TEST_F(Services, AGroupsServiceIsListedBeforeItsTasksRunButTakesNoTraffic) {
  group.tasks.push_back(make_task("init", "prestart"));
  group.services = {make_service("nomad", {})};
  place();
  ASSERT_EQ(instances().size(), 1);
  EXPECT_FALSE(takes_traffic());
  host.exit("init", 0);
  run();
  EXPECT_TRUE(takes_traffic());
}

TEST_F(Services, ARestartingTaskIsWithdrawnAndMustPassAgain) {
  group.services = main().services = {make_service()};
  place();
  host.exit("main", 1);
  run(1ms);
  EXPECT_THAT(instances(), IsEmpty());
  probes.answers["alive"] = refused;
  run(13s);
  ASSERT_EQ(instances().size(), 2);
  EXPECT_FALSE(instances()[0].healthy || instances()[1].healthy);
}

TEST_F(Services, AFailingNeighbourDoesNotWithdrawTheGroupsService) {
  group.tasks.push_back(make_task("shipper"));
  group.services = {make_service()};
  place();
  host.exit("shipper", 1);
  run();
  EXPECT_TRUE(takes_traffic());
}

TEST_F(Services, WithdrawalComesBeforeATasksShutdownDelay) {
  group.tasks.push_back(make_task("shipper"));
  main().shutdown_delay = 5s;
  group.services = main().services = {make_service()};
  place();
  ASSERT_TRUE(client->restart("a1", "main", false));
  run(4s);
  EXPECT_THAT(instances(), IsEmpty());
  EXPECT_THAT(host.process("main").signals, IsEmpty());
}

TEST_F(Services, ARestartThatWithdrawsTheGroupsServiceWaitsForTheGroupsDelay) {
  group.tasks.push_back(make_task("proxy", "prestart", true));
  group.shutdown_delay = 5s;
  group.services = {make_service()};
  place();
  ASSERT_TRUE(client->restart("a1", "", false));
  run(4s);
  EXPECT_THAT(instances(), IsEmpty());
  EXPECT_THAT(host.starts(), ::testing::SizeIs(2));
  run(2s);
  EXPECT_THAT(host.starts(), ::testing::SizeIs(4));
  EXPECT_TRUE(takes_traffic());
}

TEST_F(Services, ANeighboursRestartDoesNotWaitForTheGroupsDelay) {
  group.tasks.push_back(make_task("shipper"));
  group.shutdown_delay = 5s;
  group.services = {make_service()};
  place();
  ASSERT_TRUE(client->restart("a1", "shipper", false));
  run(1s);
  EXPECT_THAT(host.starts(), ::testing::SizeIs(3));
  EXPECT_TRUE(takes_traffic());
}

TEST_F(Services, AnAgentsRestartDoesNotMakeAHealthyServiceFlap) {
  host.view = drivers::FileView::image;
  main().services = {make_service()};
  place();
  run(2s);
  crash();
  probes.silent = "alive";
  server.on_report = [](const protocol::AllocReport& report) { EXPECT_TRUE(report.services.at(0).healthy); };
  server.reports.clear();
  ASSERT_TRUE(boot());
  run(1s);
  EXPECT_TRUE(takes_traffic());
  server.on_report = nullptr;
  run(2s);
  EXPECT_FALSE(takes_traffic());
  EXPECT_THAT(result().output, HasSubstr("timeout of 2s"));
}

TEST_F(Services, WhatPassedBeforeTheAgentWentDownMustPassAgainForAVerdict) {
  group.services = {make_service()};
  place();
  crash();
  probes.answers["alive"] = broken;
  run(10s);
  ASSERT_TRUE(boot());
  run();
  EXPECT_EQ(health(), std::nullopt);
  probes.answers.clear();
  run(16s);
  EXPECT_EQ(health(), true);
}

TEST_F(Services, NothingFromBeforeARebootIsReported) {
  group.services = main().services = {make_service()};
  place();
  crash();
  host.lose_power();
  boot_id = "boot-2";
  server.on_report = [this](const protocol::AllocReport& report) {
    if (host.alive().empty()) EXPECT_THAT(report.services, IsEmpty());
  };
  ASSERT_TRUE(boot());
  run(2s);
  EXPECT_EQ(instances().size(), 2);
}

TEST_F(Services, AContainerIsListedOnceItsAddressIsKnown) {
  host.view = drivers::FileView::image;
  place();
  host.process("main").own_network = failure("the engine is away");
  main().services = {make_service()};
  place();
  EXPECT_THAT(instances(), IsEmpty());
  host.process("main").own_network = drivers::OwnNetwork{"172.30.0.5", true};
  run(2s);
  EXPECT_EQ(std::pair(instances().at(0).address, instances().at(0).port),
            std::pair(std::string("172.30.0.5"), 80));
  EXPECT_EQ(probes.latest.address, "10.0.0.1");
}

TEST_F(Services, TheFirstPassIsNoticedAtOnceAndTheIntervalHoldsAfterIt) {
  group.services = {make_service()};
  probes.answers["alive"] = refused;
  place();
  run(2s);
  probes.answers.clear();
  run(5s);
  EXPECT_EQ(health(), std::nullopt);
  const int runs = probes.runs["alive"];
  run(60ms);
  EXPECT_EQ(health(), true);
  run(30s);
  EXPECT_EQ(probes.runs["alive"], runs + 3);
}

TEST_F(Services, SteadyResultsSendNoReport) {
  group.services = {make_service()};
  place();
  run(10s);
  server.on_report = [](const protocol::AllocReport&) { ADD_FAILURE(); };
  run(5min);
}

TEST_F(Services, AFailureStartsMinHealthyTimeAgain) {
  group.services = {make_service()};
  group.services[0].checks[0].interval = 1s;
  place();
  run(3s);
  probes.answers["alive"] = broken;
  run(1s);
  EXPECT_FALSE(takes_traffic());
  probes.answers.clear();
  run(5s);
  EXPECT_EQ(health(), std::nullopt);
  run(2s);
  EXPECT_EQ(health(), true);
}

TEST_F(Services, AMissedDeadlineNamesTheCheckAndItsLatestOutput) {
  group.services = {make_service("nomad", {make_check(), make_check("deep")})};
  probes.answers["deep"] = refused;
  place();
  probes.answers["deep"] = broken;
  run(60s);
  EXPECT_EQ(health(), false);
  EXPECT_THAT(messages().back(),
              AllOf(HasSubstr(R"(check "deep" of the service "web")"), HasSubstr("no database")));
  EXPECT_LT(probes.runs["deep"], 100);
}

TEST_F(Services, ADeploymentCanIgnoreACheckThatTrafficDoesNot) {
  group.services = {make_service()};
  group.services[0].on_update = "ignore";
  probes.answers["alive"] = broken;
  place();
  run(6s);
  EXPECT_EQ(health(), true);
  EXPECT_FALSE(takes_traffic());
  EXPECT_EQ(result().mode, "readiness");
}

TEST_F(Services, HealthByTaskStatesIgnoresChecks) {
  group.update->health_check = "task_states";
  group.services = {make_service()};
  probes.answers["alive"] = broken;
  place();
  run(6s);
  EXPECT_EQ(health(), true);
}

TEST_F(Services, AnInitialStatusAloneDoesNotSatisfyADeployment) {
  group.services = {make_service()};
  group.services[0].checks[0].initial_status = "passing";
  group.services[0].checks[0].failures_before_critical = 100;
  probes.answers["alive"] = broken;
  place();
  run(60s);
  EXPECT_TRUE(takes_traffic());
  EXPECT_EQ(health(), false);
}

TEST_F(Services, ADrainsReplacementIsJudgedByItsChecks) {
  is_deployed = false;
  group.services = {make_service()};
  probes.answers["alive"] = broken;
  place();
  run(30s);
  EXPECT_EQ(health(), std::nullopt);
  probes.answers.clear();
  run(20s);
  EXPECT_EQ(health(), true);
}

TEST_F(Services, CheckRestartWaitsForItsGraceAndLimitAndFollowsThePolicy) {
  group.tasks.push_back(make_task("other"));
  main().services = {make_service()};
  main().services[0].check_restart = {.limit = 3, .grace = 5s};
  probes.answers["alive"] = broken;
  place();
  run(24s);
  EXPECT_THAT(host.process("main").signals, IsEmpty());
  run(5s);
  EXPECT_EQ(host.alive(), Names{"other"});
  EXPECT_THAT(messages(), Contains(AllOf(HasSubstr("is unhealthy"), HasSubstr("no database"))));
  run(3min);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_EQ(task().restarts, 2);
}

TEST_F(Services, OnePassResetsTheCountTowardsARestart) {
  main().services = {make_service()};
  main().services[0].check_restart = {.limit = 2};
  place();
  for (int round = 0; round < 3; ++round) {
    probes.answers["alive"] = broken;
    run(10s);
    probes.answers.clear();
    run(10s);
  }
  EXPECT_THAT(host.process("main").signals, IsEmpty());
  EXPECT_EQ(host.starts().size(), 1);
}

TEST_F(Services, AGroupsCheckRestartsAllTasksOrTheOneItNames) {
  group.tasks.push_back(make_task("other"));
  group.services = {make_service()};
  group.services[0].check_restart = {.limit = 1};
  probes.answers["alive"] = broken;
  place();
  run(2s);
  EXPECT_THAT(host.alive(), IsEmpty());

  group.services[0].checks[0].task_name = "other";
  place();
  run(16s);
  EXPECT_EQ(host.alive(), Names{"main"});
}

TEST_F(Services, AScriptsExitCodeIsItsStatus) {
  place_with_script("nomad", "disk is 91% full\n", 1);
  EXPECT_EQ(host.process("main").commands.at(0).args, (Names{"/bin/probe", "main"}));
  EXPECT_EQ(std::pair(result().status, result().output),
            (std::pair<std::string, std::string>("warning", "disk is 91% full")));
  EXPECT_TRUE(takes_traffic());
  run(6s);
  EXPECT_EQ(health(), std::nullopt);

  script_gives(std::string(1 << 20, '\xff'), 2);
  run(10s);
  EXPECT_EQ(result().status, "failure");
  EXPECT_LE(result().output.size(), max_check_output_bytes);
}

TEST_F(Services, ConsulIsToldOfScripts) {
  place_with_script("consul", "", 0);
  EXPECT_EQ(registry.scripts.at(registry.offers.back().at(0).checks.at(0).id),
            (CheckOutcome{CheckStatus::passing, "exit code 0"}));
  EXPECT_THAT(*client->check_results("a1"), IsEmpty());
}

TEST_F(Services, ConsulsChecksDecideADeployment) {
  group.services = {make_service("consul")};
  group.services[0].on_update = "ignore_warnings";
  group.services[0].canary_meta = {{"rack", "${meta.rack}"}};
  place(true);
  ASSERT_EQ(registry.offers.size(), 1);
  EXPECT_EQ(registry.offers[0].at(0).id, "_nomad-task-a1-group-app-web-http");
  EXPECT_EQ(registry.offers[0].at(0).meta, (StringMap{{"rack", "r7"}}));
  watch(CheckStatus::critical, 10s);
  watch(CheckStatus::warning, 3s);
  EXPECT_EQ(health(), std::nullopt);
  watch(CheckStatus::passing, 3s);
  EXPECT_EQ(health(), true);
  EXPECT_THAT(instances(), IsEmpty());
  EXPECT_THAT(probes.runs, IsEmpty());
}

TEST_F(Services, ARefusedRegistrationIsToldOnceAndFailsTheDeployment) {
  group.services = {make_service("consul", {})};
  place();
  for (int attempt = 0; attempt < 3; ++attempt) {
    registry.observe(CheckStatus::passing, failure("permission denied"));
    run(20s);
  }
  EXPECT_EQ(std::ranges::count(event_types(), "Service"), 1);
  EXPECT_EQ(health(), false);
  EXPECT_THAT(messages().back(), HasSubstr("permission denied"));
}

TEST_F(Services, OnlyFreshWordFromConsulRestartsATask) {
  main().services = {make_service("consul")};
  main().services[0].check_restart = {.limit = 2, .ignore_warnings = true};
  place();
  watch(CheckStatus::warning, 30s);
  watch(CheckStatus::critical, 9s);
  run(5min);
  EXPECT_EQ(host.alive(), Names{"main"});
  registry.observe(CheckStatus::critical);
  run(3s);
  EXPECT_THAT(host.alive(), IsEmpty());
}

TEST_F(Services, TheShutdownDelayBeginsOnceConsulHasRemovedTheService) {
  group.shutdown_delay = 3s;
  main().services = {make_service("consul")};
  place();
  server.stop("a1");
  run(1s);
  EXPECT_THAT(registry.offers.back(), IsEmpty());
  registry.callbacks.withdrawn();
  run(2900ms);
  EXPECT_EQ(host.alive(), Names{"main"});
  run();
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Services, ADeadConsulHoldsUpAStopOnlyBriefly) {
  group.tasks.push_back(make_task("proxy", "prestart", true));
  group.services = {make_service("consul")};
  place();
  server.stop("a1");
  run(1900ms);
  EXPECT_EQ(host.alive().size(), 2);
  run();
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Services, ConsulHearsOfRestoredServicesBeforeItLooksForStrays) {
  group.services = main().services = {make_service("consul")};
  place();
  const std::vector<OfferedService> before = registry.offers.back();
  crash();
  registry.offers.clear();
  ASSERT_TRUE(boot());
  run();
  EXPECT_EQ(registry.offers, std::vector<std::vector<OfferedService>>{before});
  EXPECT_EQ(registry.offers_before_start, 1);
}

}  // namespace
}  // namespace berth::client::testing
