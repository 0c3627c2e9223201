#include "support/fake_link.hpp"
#include "why_harness.hpp"

namespace berth::server {
namespace {

namespace task_events = client::events;

class WhyTask : public WhyTest {
 protected:
  WhyTask() { submit(job_file("web")); }

  void stage(TaskPhase phase, const std::vector<TaskEvent>& events,
             std::optional<bool> healthy = std::nullopt) {
    report_events(*live("web").at(0), phase, events, healthy);
  }

  ScriptedNode& node = node_with();
};

TEST_F(WhyTask, FromStartingToHealthy) {
  expect_why("web", "waiting: allocations > starting", {"the deployment fails in 10m"});
  stage(TaskPhase::running, {task_events::started()});
  expect_why("web", "waiting: allocations > proving_health", {"min_healthy_time of 10s"});
  stage(TaskPhase::running, {task_events::started()}, true);
  expect_why("web", "ok: allocations");
  expect_why(live("web").at(0)->id, "ok: ok");
  expect_why(deployment("web")->id, "ok: ok");
}

TEST_F(WhyTask, ACrashLoopHasTheEndOfItsLog) {
  node.answer = [](const Request& request) {
    EXPECT_THAT(request.target, AllOf(HasSubstr("type=stderr"), HasSubstr("task=main")));
    return Response{.body = "1\n2\n3\n\n4\r\nbad \xff byte\n" + std::string(1000, 'x') + "\n"};
  };
  crash(*live("web").at(0));
  executor.advance(7s);
  expect_why(
      "web", "stuck: allocations > crash_loop",
      {"exited with code 3 (7s ago, 1 restart so far)", "tries again in 8s", "berth alloc logs -stderr"});
  EXPECT_THAT(why("web").chain.back().detail,
              ElementsAre("2", "3", "4", "bad \uFFFD byte", std::string(300, 'x') + "..."));
}

TEST_F(WhyTask, ANodeThatRefusesOrHangsCostsOnlyTheDetail) {
  crash(*live("web").at(0));
  node.answer = [](const Request&) { return Response{.status = 404, .body = "no logs"}; };
  EXPECT_THAT(why("web").chain.back().detail, IsEmpty());

  auto [ours, theirs] = testing::make_link_pair(executor);
  server->accept(std::move(theirs));
  std::shared_ptr<Responder> unanswered;
  protocol::Channel mute(std::move(ours),
                         {.received = [](const protocol::Message&) {},
                          .requested = [&](const Request&, auto responder) { unanswered = responder; },
                          .closed = [](const Error&) {}});
  mute.send(node.hello);
  executor.settle();
  const Exchange exchange = begin("GET /v1/why/web");
  EXPECT_TRUE(unanswered && !exchange->ended);
  executor.advance(3s);
  EXPECT_THAT(exchange->response.body, HasSubstr("crash_loop"));
}

TEST_F(WhyTask, ATaskThatRunsAgainRecoversInTime) {
  const TaskEvent exit = task_events::exited(0, 9, true);
  stage(TaskPhase::running,
        {task_events::started(), exit, restarting(), task_events::started(), exit, restarting(),
         task_events::started()},
        true);
  expect_why("web", "stuck: allocations > oom_killed",
             {"more than its 100 MiB", "2 restarts", "Raise memory"});
  executor.advance(5min);
  expect_why("web", "ok: allocations > oom_killed", {"running again for 5m"});
}

TEST_F(WhyTask, ARestartThatWasAskedForIsNoFailure) {
  stage(TaskPhase::running,
        {task_events::started(), task_events::restart_signaled("An operator asked for a restart"),
         task_events::exited(130, 2, false), task_events::restarting("A restart was requested", 0s),
         task_events::started()},
        true);
  expect_why("web", "ok: allocations");
}

TEST_F(WhyTask, EachWayToFailIsNamed) {
  const std::pair<TaskEvent, std::string> failures[] = {
      {task_events::driver_failure(R"(cannot pull "app:1": not found)"), "image_pull_failed"},
      {task_events::driver_failure("no such file"), "driver_failed"},
      {task_events::artifact_failure(failure("404")), "artifact_failed"},
      {task_events::template_failure(invalid("bad function")), "template_failed"},
      {task_events::setup_failure(failure("no such user")), "setup_failed"},
      {task_events::check_restart("web", "alive", "refused"), "check_failing"},
      {task_events::plugin_unhealthy("p", 30s, "no socket"), "plugin_timeout"},
  };
  for (const auto& [event, cause] : failures) {
    // Whatever follows from it in the same run is not the cause.
    stage(TaskPhase::pending, {event, task_events::exited(130, 2, false), restarting()});
    expect_why("web", "stuck: allocations > " + cause, {event.display_message});
  }
}

TEST_F(WhyTask, EachThingToWaitForIsNamed) {
  const std::tuple<TaskEvent, std::string, std::string> waits[] = {
      {task_events::template_lacks("local/a", R"(nomadVar "db")", false), "stuck", "template_waiting"},
      {task_events::template_lacks("local/a", R"(secret "secret/db")", false), "stuck",
       "vault_secret_missing"},
      {task_events::vault_trouble("Vault is sealed"), "stuck", "vault_failed"},
      {task_events::identity_trouble("no key"), "stuck", "identity_failed"},
      {task_events::lease_lapsed(), "stuck", "lease_expired"},
      {task_events::driver_progress("Trying the download again in 1s: timeout", {}), "stuck",
       "image_pull_failed"},
      {task_events::driver_progress("Downloading image: 1 of 4 layers", {}), "waiting", "image_pulling"},
      {task_events::driver_progress("Waiting for the docker engine", {}), "waiting", "driver_waiting"},
      {task_events::downloading_artifacts(), "waiting", "artifact_downloading"},
      {task_events::waiting_for_writer("files", "5f3a09c1"), "waiting", "host_volume_held"},
      {task_events::disk_handover("Fetching the data"), "waiting", "disk_migrating"},
  };
  for (const auto& [event, verdict, cause] : waits) {
    stage(TaskPhase::pending, {task_events::received(), event, task_events::reconnected()});
    expect_why("web", fmt::format("{}: allocations > {}", verdict, cause), {event.display_message});
  }
  stage(TaskPhase::running, {task_events::started(), task_events::vault_trouble("Vault is sealed")}, true);
  expect_why("web", "ok: allocations > supply_trouble", {"Vault is sealed"});
}

TEST_F(WhyTask, AMainTaskWaitsForItsPrestartTask) {
  submit(group_with(
      "site",
      R"(task "init" {; driver = "raw_exec"; config { command = "/bin/x" }; lifecycle { hook = "prestart" }; })"));
  node.send({.id = live("site").at(0)->id,
             .client_status = ClientStatus::running,
             .task_states = {{"init", {.state = TaskPhase::running}}, {"main", {}}}});
  expect_why("site", "waiting: allocations > awaits_prestart", {R"("init" to finish)"});
}

TEST_F(WhyTask, AFailingCheckHasItsOutput) {
  node.answer = [](const Request&) {
    return json_response(R"({"a":{"Check":"alive","Status":"failure","Output":"connection refused"},
                             "b":{"Check":"fine","Status":"success"}})");
  };
  node.services[live("web").at(0)->id] = {{.id = "s", .name = "site"}};
  node.report(live("web").at(0)->id, ClientStatus::running);
  expect_why("web", "waiting: allocations > check_failing");
  executor.advance(1min);
  expect_why("web", "stuck: allocations > check_failing", {R"(Service "site")"});
  EXPECT_THAT(why("web").chain.back().detail, ElementsAre(R"(Check "alive": connection refused)"));
}

TEST_F(WhyTask, AMissedHealthyDeadline) {
  stage(TaskPhase::running,
        {task_events::started(), task_events::unhealthy("The check \"a\" had not passed")}, false);
  expect_why("web", "stuck: allocations > check_failing", {"had not passed"});
}

TEST_F(WhyTask, AFailedAllocationIsReplacedLaterOrNever) {
  const std::vector<TaskEvent> end{task_events::started(), task_events::exited(1, 0, false),
                                   task_events::not_restarting("no more")};
  submit(group_with("work", R"(reschedule {; attempts = 1; interval = "1h"; delay = "40s"; })", 1, "batch"));
  const Ref<Allocation> first = live("work").at(0);
  report_events(*first, TaskPhase::dead, end);
  expect_why("work", "stuck: allocations > task_exited", {"1 failed", "is replaced in 40s"});
  executor.advance(41s);
  expect_why("work", "waiting: allocations > starting > task_exited");
  expect_why(first->id, "ok: allocation_ended > task_exited", {"was replaced by"});
  report_events(*live("work").at(0), TaskPhase::dead, end);
  expect_why("work", "stuck: allocations > task_exited",
             {"is not replaced", "berth job eval -force-reschedule work"});
}

TEST_F(WhyTask, AFailureWithoutEventsIsStillTold) {
  node.report(live("web").at(0)->id, ClientStatus::failed);
  expect_why("web", "stuck: allocations > allocation_failed");
}

TEST_F(WhyTask, AnUpdateWaitsForItsPredecessorAndAStopForItsTasks) {
  act(node);
  submit(job_file("web", 1, "", "service", "2"));
  expect_why("web", "waiting: allocations > awaits_room > stopping");
  call("DELETE /v1/job/web");
  expect_why("web", "waiting: job_stopped > stopping");
  act(node);
  expect_why("web", "ok: job_stopped");
}

TEST_F(WhyTask, ALostAllocationIsReplacedOnlyOnceItsNodeHasStoppedIt) {
  submit(group_with("edge", R"(disconnect { stop_on_client_after = "1h" })"));
  act(node);
  node_with();
  node.go_silent();
  executor.advance(1min);
  expect_why("edge", "waiting: allocations > replacement_delayed", {"0 of 1", "It is replaced in"});
}

TEST_F(WhyTask, ConsulsChecksAreSuspectedOnceHealthIsOverdue) {
  node.hello.node.attributes["consul.version"] = "1.20.0";
  node.connect(*server);
  submit(group_with("site", R"(service { name = "site" })"));
  node.report(live("site").at(0)->id, ClientStatus::running);
  executor.advance(1min);
  expect_why("site", "stuck: allocations > proving_health", {"checks in Consul"});
}

TEST_F(WhyTask, ADisconnectedNodeKeepsItsAllocation) {
  submit(group_with("edge", R"(disconnect {; lost_after = "1h"; replace = false; })"));
  act(node);
  const std::string lost = live("web").at(0)->id;
  node.go_silent();
  executor.advance(1min);
  expect_why("edge", "stuck: allocations > out_of_reach > node_down", {"disconnected"});
  expect_why(lost, "ok: allocation_ended > node_down");
}

}  // namespace
}  // namespace berth::server
