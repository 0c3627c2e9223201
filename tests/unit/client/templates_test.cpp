#include <csignal>

#include <gmock/gmock.h>

#include "fake_supplies.hpp"

namespace berth::client::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

using Templates = Supplied;

TEST_F(Templates, TaskWaitsForItsFirstRenderAndSaysForWhat) {
  place(with({make_template(value_of_key)}));
  EXPECT_EQ(starts(), 0U);
  EXPECT_THAT(messages(), HasSubstr(R"(Missing: nomadVar "app")"));
  set("one");
  run();
  EXPECT_EQ(file(), "one");
  EXPECT_EQ(status(), ClientStatus::running);
}

TEST_F(Templates, WaitingTaskCanBeStopped) {
  place(with({make_template(value_of_key)}));
  server.stop("a1");
  run();
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(api.blocked(), 0U);
}

TEST_F(Templates, RestartsUseUpNoAttemptsAndResolveTheConfigAfresh) {
  Task spec = with({env_template(std::string("N=") + value_of_key)});
  spec.config = {R"({"args":["${N}","${meta.rack}"]})"};
  set("0");
  place(spec);
  for (int round = 1; round <= 5; ++round) {
    client->update_node([&](Node& changed) { changed.meta["rack"] = fmt::format("r{}", round); });
    set(std::to_string(round));
    run();
    EXPECT_EQ(host.process("main").launch.config.text, fmt::format(R"({{"args":["{0}","r{0}"]}})", round));
  }
  EXPECT_EQ(starts(), 6U);
}

TEST_F(Templates, TasksShareOneWatch) {
  set("one");
  for (const char* id : {"a1", "a2", "a3"}) {
    place(with({make_template(value_of_key), make_template(value_of_key, "local/other", "noop")}), id);
  }
  EXPECT_EQ(api.blocked(), 1U);
  set("two");
  run();
  EXPECT_EQ(files.files.at("a3/main/local/other").content, "two");
  EXPECT_EQ(starts(), 6U);
}

TEST_F(Templates, WaitGathersChangesUpToItsMax) {
  Template spec = make_template(value_of_key, "local/out", "noop");
  spec.wait = {2s, 5s};
  set("0");
  place(with({spec}));
  for (int second = 1; second <= 4; ++second) {
    set(std::to_string(second));
    run(1s);
    EXPECT_EQ(file(), "0");
  }
  set("5");
  run(1100ms);
  EXPECT_EQ(file(), "5");
  set("6");
  run(1900ms);
  EXPECT_EQ(file(), "5");
  run(200ms);
  EXPECT_EQ(file(), "6");
}

TEST_F(Templates, ChangeThatIsUndoneDuringTheSplayIsNone) {
  Template spec = make_template(value_of_key);
  spec.splay = 5min;
  set("one");
  place(with({spec}));
  set("two");
  run();
  EXPECT_EQ(file(), "two");
  set("one");
  run(10min);
  EXPECT_EQ(file(), "one");
  EXPECT_EQ(starts(), 1U);
}

TEST_F(Templates, OneSignalForAllThatChangeTogether) {
  set("one");
  place(with(
      {make_template(value_of_key, "local/a", "signal"), make_template(value_of_key, "local/b", "signal")}));
  set("two");
  run();
  EXPECT_THAT(host.process("main").signals, ElementsAre(SIGHUP));
  EXPECT_THAT(files.batches.back(), ElementsAre("main/local/a", "main/local/b"));
  restart_agent();
  EXPECT_THAT(host.process("main").signals, ElementsAre(SIGHUP));
}

TEST_F(Templates, OnceStaysAsItIsThroughEverything) {
  Template spec = env_template(std::string("N=") + value_of_key);
  spec.once = true;
  set("one");
  place(with({spec}));
  EXPECT_EQ(api.blocked(), 0U);
  set("two");
  restart_agent();
  host.exit("main", 1);
  run(15s);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("N"), "one");
}

TEST_F(Templates, OutageKillsNothingAndEvenARestartGoesOnWithTheLastRender) {
  set("one");
  place(with({env_template(std::string("N=") + value_of_key)}));
  set_reachable(false);
  run(1h);
  restart_agent();
  EXPECT_EQ(starts(), 1U);
  host.exit("main", 1);
  run(15s);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("N"), "one");

  set("two");
  set_reachable(true);
  run(1min);
  EXPECT_EQ(starts(), 3U);
  EXPECT_EQ(env().at("N"), "two");
}

TEST_F(Templates, DeletedVariableAndBadValueLeaveTheFileAndTheTask) {
  set("1");
  place(with({make_template(R"({{ with nomadVar "app" }}{{ parseInt .key.Value }}{{ end }})")}));
  api.set("app", std::nullopt);
  run(5s);
  EXPECT_THAT(messages(), HasSubstr("stays as it is"));
  set("hunter2");
  run(5s);
  EXPECT_THAT(messages(), HasSubstr("parseInt"));
  EXPECT_THAT(messages(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(file(), "1");
  EXPECT_EQ(starts(), 1U);
}

TEST_F(Templates, FirstRenderThatFailsFailsTheTaskWithoutTheSecret) {
  set("hunter2\"");
  place(with({env_template(std::string("\nN=") + value_of_key)}));
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(messages(), HasSubstr("line 2"));
  EXPECT_THAT(messages(), Not(HasSubstr("hunter2")));
}

TEST_F(Templates, FailedWriteIsRepeated) {
  set("one");
  place(with({make_template(value_of_key)}));
  files.write_fault = failure("no space left on device");
  set("two");
  run(1min);
  EXPECT_THAT(messages(), HasSubstr("no space left"));
  EXPECT_EQ(starts(), 1U);
  files.write_fault.reset();
  run(10s);
  EXPECT_EQ(file(), "two");
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Templates, RestartOfTheAgentIsNoChangeWhateverTheTimeChanceOrTheTaskHaveDone) {
  set("one");
  place(with({make_template(std::string("{{ timestamp }} {{ sprig_randInt 0 1000000 }} ") + value_of_key)}));
  files.files.at("a1/main/local/out").content = "the task's own";
  run(1h);
  restart_agent();
  EXPECT_EQ(starts(), 1U);
  EXPECT_EQ(file(), "the task's own");
}

// The first value may come back while the agent is down.
class TemplateCrashes : public Supplied,
                        public ::testing::WithParamInterface<std::tuple<int, const char*>> {};

TEST_P(TemplateCrashes, TaskEndsUpWithTheLatestAfterAtMostOneRestart) {
  const auto [steps, last] = GetParam();
  set("one");
  place(with({env_template(std::string("N=") + value_of_key)}));
  set("two");
  for (int step = 0; step < steps && starts() == 1; ++step) {
    executor.step_ahead();
  }
  const size_t before = starts();
  const bool is_outdated = env().at("N") != last || host.alive().empty();
  crash();
  set(last);
  restart_agent();
  run(1min);
  EXPECT_EQ(env().at("N"), last);
  EXPECT_EQ(file("secrets/app.env"), std::string("N=") + last);
  EXPECT_THAT(host.alive(), ElementsAre("main"));
  EXPECT_GE(starts(), before + (is_outdated ? 1 : 0));
  EXPECT_LE(starts(), before + (is_outdated || before == 1 ? 1 : 0));
}

INSTANTIATE_TEST_SUITE_P(AtEveryStep, TemplateCrashes,
                         ::testing::Combine(::testing::Range(0, 60), ::testing::Values("one", "two")));

TEST_F(Templates, StartWaitsForAVariableThatTheConfigNeeds) {
  Task spec = with(
      {env_template(R"({{ with nomadVar "app" }}{{ if .key.Value }}PEER={{ .key }}{{ end }}{{ end }})")});
  spec.config = {R"({"args":["--peer","${PEER}"]})"};
  set("a:1");
  place(spec);
  set("");
  run(1h);
  EXPECT_THAT(host.alive(), IsEmpty());
  EXPECT_THAT(messages(),
              HasSubstr(R"(template "secrets/app.env" to set ${PEER}, which config.args[1] needs)"));
  restart_agent();
  set("b:2");
  run();
  EXPECT_EQ(status(), ClientStatus::running);
  EXPECT_EQ(host.process("main").launch.config.text, R"({"args":["--peer","b:2"]})");
}

TEST_F(Templates, VariableThatNoRenderCanSetFailsTheTask) {
  Task spec = with({env_template("OTHER=1")});
  spec.config = {R"({"args":["${PEER}"]})"};
  place(spec);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(messages(), HasSubstr("config.args[0]: ${PEER} is not defined"));
}

TEST_F(Templates, DriversComplaintDoesNotQuoteASecret) {
  Task spec = with({env_template(std::string("PASSWORD=") + value_of_key)});
  spec.config = {R"({"command":"${PASSWORD}"})"};
  host.start_failure = {.kind = drivers::RunEnd::Kind::failed_to_start,
                        .problem = R"(cannot find "hunter2")"};
  set("hunter2");
  place(spec);
  EXPECT_THAT(messages(), HasSubstr(R"(cannot find "${PASSWORD}")"));
}

TEST_F(Templates, ServicesSeeRenderedVariablesAlsoWithoutAServer) {
  Task spec = with({env_template(std::string("HOST=") + value_of_key)});
  spec.services = {{.name = "web", .tags = {"host=${HOST}"}, .provider = "nomad"}};
  set("example.org");
  place(spec);
  server.on_report = [](const protocol::AllocReport& report) {
    ASSERT_EQ(report.services.size(), 1U);
    EXPECT_THAT(report.services[0].tags, ElementsAre("host=example.org"));
  };
  for (const auto& [key, record] : disk.at("client_allocation_states")) {
    EXPECT_THAT(record, Not(HasSubstr("example.org")));
  }
  server.reports.clear();
  server.api = [](const Request&, const auto& to) { to->send({.status = 503}); };
  restart_agent();
  EXPECT_EQ(status(), ClientStatus::running);
}

class Scripted final : public drivers::CommandRun {
  void write(std::string, std::function<void()>) override {}
  void close_input() override {}
  void resize(int, int) override {}
};

class ChangeScripts : public Supplied {
 protected:
  void change_with(std::optional<int> exit_code, bool fail_on_error) {
    Template spec = make_template(value_of_key, "local/out", "script");
    spec.change_script = {
        .command = "${NOMAD_TASK_DIR}/reload", .args = {"now"}, .fail_on_error = fail_on_error};
    set("one");
    place(with({spec}));
    host.process("main").answer_command = [this, exit_code](const drivers::CommandCallbacks& callbacks) {
      if (exit_code) executor.post([callbacks, exit_code] { callbacks.ended(*exit_code); });
      return std::make_unique<Scripted>();
    };
    set("two");
    run(1min);
    ASSERT_EQ(host.process("main").commands.size(), 1U);
    EXPECT_THAT(host.process("main").commands[0].args, ElementsAre("/allocs/a1/main/local/reload", "now"));
  }
};

TEST_F(ChangeScripts, RunsOnce) {
  change_with(0, true);
  EXPECT_EQ(status(), ClientStatus::running);
}

TEST_F(ChangeScripts, TimeoutIsOnlyTold) {
  change_with(std::nullopt, false);
  EXPECT_THAT(messages(), HasSubstr("did not end within 5s"));
  EXPECT_EQ(status(), ClientStatus::running);
}

TEST_F(ChangeScripts, FailOnErrorEndsTheTask) {
  change_with(3, true);
  EXPECT_THAT(messages(), HasSubstr("code 3"));
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(host.alive(), IsEmpty());
}

TEST_F(Templates, SourceAndFileAreReadInsideTheSandbox) {
  Template spec = make_template("");
  spec.source_path = "${NOMAD_TASK_DIR}/in";
  files.files["a1/main/local/in"].content = R"({{ file "local/data" }} on {{ env "meta.rack" }})";
  files.files["a1/main/local/data"].content = "one";
  place(with({spec}));
  EXPECT_EQ(file(), "one on r7");
  files.files["a1/main/local/data"].content = "two";
  run(3s);
  EXPECT_EQ(file(), "two on r7");
}

class Refusals : public Supplied, public ::testing::WithParamInterface<std::array<const char*, 4>> {};

TEST_P(Refusals, FailTheTaskWithTheCause) {
  const auto [text, source, destination, cause] = GetParam();
  Template spec = make_template(text, destination);
  spec.source_path = source;
  files.files["/etc/shadow"].content = "root";
  place(with({spec}));
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(messages(), HasSubstr(cause));
  EXPECT_THAT(files.batches, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Templates, Refusals,
                         ::testing::Values(std::array{R"({{ file "/etc/shadow" }})", "", "local/out",
                                                      "disable_file_sandbox"},
                                           std::array{"", "/etc/shadow", "local/out", "disable_file_sandbox"},
                                           std::array{"", "local/absent", "local/out", "no such file"},
                                           std::array{"x", "", "${NOMAD_ALLOC_DIR}/../../x", "leads out"},
                                           std::array{R"({{ define "a" }}{{ end }}{{ executeTemplate "a" }})",
                                                      "", "local/out", "executeTemplate"}));

TEST_F(Templates, NodeMayLiftTheSandbox) {
  settings.templates.file_sandbox = false;
  files.files["/etc/motd"].content = "hello";
  place(with({make_template(R"({{ file "/etc/motd" }})")}));
  EXPECT_EQ(file(), "hello");
}

TEST_F(Templates, TaskCannotChooseItsOwnVariables) {
  set("one");
  place(with({env_template(std::string("N=") + value_of_key)}));
  files.files.at("a1/main/secrets/app.env").content = "N=mine";
  restart_agent();
  EXPECT_EQ(starts(), 1U);
  host.exit("main", 1);
  run(15s);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("N"), "one");
}

TEST_F(Templates, ClockThatIsSetBackLosesNoChange) {
  set("one");
  place(with({make_template(value_of_key, "local/out", "signal")}));
  executor.step_wall_clock(-1h);
  set("two");
  run();
  EXPECT_THAT(host.process("main").signals, ElementsAre(SIGHUP));
}

TEST_F(Templates, LookupsThatAreNoLongerMadeEndAlsoWhileOneIsMissing) {
  set("a");
  place(with({make_template(R"({{ nomadVar (nomadVar "app").key.Value }})")}));
  for (const char* path : {"b", "c", "d"}) {
    set(path);
    run();
  }
  EXPECT_EQ(api.blocked(), 2U);
}

TEST_F(Templates, PoststopTaskCannotHoldAStoppedAllocation) {
  Task last = make_task("last", "poststop");
  last.templates = {make_template(value_of_key)};
  ASSERT_TRUE(boot());
  run();
  server.assign(make_alloc("a1", "batch", {make_task(), last}));
  run();
  host.exit("main", 0);
  run(1h);
  EXPECT_EQ(status(), ClientStatus::running);
  server.stop("a1");
  run(20s);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(host.starts(), ElementsAre("main"));
}

TEST_F(Templates, ValueThatNoProgramCouldBeGivenLeavesTheTask) {
  set("one");
  place(with({env_template(R"(N={{ (nomadVar "app").key | toJSON }})")}));
  for (const std::string& value : {std::string("a\0b", 3), std::string(140'000, 'x')}) {
    set(value);
    run(5s);
  }
  EXPECT_THAT(messages(), HasSubstr("NUL"));
  EXPECT_THAT(messages(), HasSubstr("128 KiB"));
  EXPECT_EQ(starts(), 1U);
}

TEST_F(Templates, SourceMayBeItsOwnDestination) {
  Template spec = make_template("");
  spec.source_path = "local/out";
  files.files["a1/main/local/out"].content = value_of_key;
  set("one");
  place(with({spec}));
  restart_agent();
  set("two");
  run();
  EXPECT_EQ(file(), "two");
}

TEST_F(Templates, RebootRendersEverythingAgain) {
  Template spec = make_template(value_of_key, "secrets/out");
  spec.once = true;
  set("one");
  place(with({spec}));
  crash();
  host.lose_power();
  files.files.clear();
  boot_id = "boot-2";
  restart_agent();
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(file("secrets/out"), "one");
}

}  // namespace
}  // namespace berth::client::testing
