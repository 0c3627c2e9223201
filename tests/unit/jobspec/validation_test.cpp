#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jobspec/job_file.hpp"
#include "snippets.hpp"

// validate_job() is tested from job files, which also shows that each finding is traced to its line.
namespace berth::jobspec {
namespace {

using testing::HasSubstr;

constexpr std::string_view driver = R"(; driver = "raw_exec"; config { command = "x" })";

std::string task(std::string_view content) {
  return in_task(std::string(content).append(driver));
}

std::string group(std::string_view content) {
  return in_group(fmt::format("{}; task \"t\" {{{}; }}", content, driver));
}

std::string job(std::string_view content) {
  return in_job(fmt::format("{}; group \"g\" {{; task \"t\" {{{}; }}; }}", content, driver));
}

std::string config(std::string_view name, std::string_view content) {
  return in_task(fmt::format("config {{; {}; }}; driver = \"{}\"", content, name));
}

std::string findings(std::string_view text) {
  const JobFile file = parse_job_file("j", text);
  return render(file.job ? validate_job_file(file) : file.diagnostics);
}

// A finding on that line which says that.
struct BadJob {
  std::string file;
  int line;
  std::string_view words;
};

void expect_findings(Severity severity, const std::vector<BadJob>& cases) {
  for (const BadJob& each : cases) {
    const JobFile file = parse_job_file("j", each.file);
    ASSERT_TRUE(file.job) << render(file.diagnostics);
    const Diagnostics found = validate_job_file(file);
    const bool is_there = std::ranges::any_of(found, [&](const Diagnostic& diagnostic) {
      return diagnostic.severity == severity && diagnostic.at.line == each.line &&
             to_string(diagnostic).find(each.words) != std::string::npos;
    });
    EXPECT_TRUE(is_there) << each.words << " on line " << each.line << " is not among:\n" << render(found);
    EXPECT_EQ(has_errors(found), severity == Severity::error) << render(found);
  }
}

TEST(Validation, PassesOrdinaryJobsInSilence) {
  for (
      const std::string& file : {
          job(""),
          job("priority = 32766"),
          job(R"(type = "system"; update { stagger = "5s" })"),
          job(R"(type = "batch"; reschedule { attempts = 0 })"),
          group(R"(count = 0; network {; port "a" { static = 80 }; port "b" { to = -1 }; })"),
          group(
              R"(reschedule {; unlimited = false; attempts = 4; interval = "90s"; delay_function = "fibonacci"; })"),
          task(R"(resources { cores = 1 }; kill_signal = "SIGINT"; identity {})"),
          config("raw_exec",
                 R"(command = 1; args = [1, "a"]; oom_score_adj = "${meta.score}"; work_dir = null)"),
      }) {
    EXPECT_EQ(findings(file), "") << file;
  }
}

TEST(Validation, Refuses) {
  expect_findings(
      Severity::error,
      {
          {in_job(""), 1, "no group"},
          {job(R"(type = "servise")"), 2, R"(did you mean "service"?)"},
          {job(R"(id = "a b")"), 2, "white space"},
          {job("priority = 32767"), 2, "between 1 and 32766"},
          {job(R"(group "g" {})"), 3, "another group"},
          {job(R"(update {; stagger = "0s"; })"), 3, "stagger must be more than 0s"},
          {job(R"(type = "system"; reschedule {})"), 3, "does not take this block"},
          {job(R"(constraint {; attribute = "a"; regexp = "("; })"), 4, "regular expression"},
          {job(R"(constraint {; attribute = "${node.clas}"; value = "a"; })"), 3, "${node.class}"},
          {job(R"(constraint {; attribute = "a"; semver = "~> 1"; })"), 4, "not with semver"},
          {job(R"(spread {; attribute = "a"; target "a" { percent = 101 }; })"), 2, "more than 100"},
          {job(R"(type = "batch"; periodic { crons = ["61 * * * *"] })"), 3, "minute"},
          {job(R"(type = "batch"; parameterized {; max_running = 0; })"), 4, "at least 1"},
          {job(R"(type = "batch"; periodic { crons = ["@daily"] }; parameterized {; max_running = 1; })"), 5,
           "in the periodic block"},
          {job(R"(depends_on "db" {; condition = "helthy"; })"), 3, R"(did you mean "healthy"?)"},
          {job(R"(id = "me"; depends_on "me" {})"), 3, "cannot wait for itself"},
          {job(R"(depends_on "db" {}; depends_on "db" {})"), 3, "another depends_on"},
          {task(R"(dispatch_payload {; file = "a/../../../x"; })"), 5, "leads out of the task's directory"},
          {group("count = -1"), 3, "count must be between 0 and 50000"},
          {group(R"(task ".." {})"), 3, "cannot be named"},
          {group(R"(task "a/b" {})"), 3, "slash"},
          {group(R"(restart {; attempts = 2147483647; delay = "2000000h"; })"), 4, "do not fit"},
          {group(R"(reschedule {; attempts = 2147483647; unlimited = false; interval = "2000000h"; })"), 4,
           "do not fit"},
          {group(R"(network {; port "a" {}; port "b" { static = 70000 }; })"), 5, "between 1 and 65535"},
          {group(R"(network {; port "a" { static = 1 }; port "b" { static = 1 }; })"), 5, "already taken"},
          {group(R"(service { name = "a_b" })"), 3, "DNS label"},
          {group(R"(service {; check { type = "tcp" }; })"), 4, "interval must be at least 1s"},
          {group(R"(network {; port "http" {}; }; service {; port = "htpp"; })"), 7,
           R"(did you mean "http"?)"},
          {group(R"(service {; port = "80"; check {; type = "http"; protocol = "htps"; }; })"), 7, "htps"},
          {group(R"(service {; check {; type = "tcp"; port = "db"; interval = "1s"; timeout = "1s"; }; })"),
           6, R"(no network block declares the port "db")"},
          {group(R"(service {; port = 70000; })"), 4, "between 1 and 65535"},
          {group(R"(network { mode = "overlay" })"), 3, "not a network mode"},
          {group(R"(network {; mode = "none"; hostname = "a b"; })"), 5, "not a host name"},
          {group(R"(network {; dns { servers = ["1.1.1.1 8.8.8.8"] }; })"), 4, "not one word"},
          {group(R"(secret "s" {; provider = "nomad"; path = "p"; })"), 3, "does not support secret"},
          {task("resources { memory = 1 }"), 4, "memory must be at least 10"},
          {task("logs {; max_files = 2147483647; max_file_size = 2147483647; }"), 4, "no room"},
          {task(R"(kill_signal = "SIGTREM")"), 4, R"(did you mean "SIGTERM"?)"},
          {task("constraint { distinct_hosts = true }"), 4, "move the constraint"},
          {task(R"(template {; destination = "../../x"; })"), 5, "leads out"},
          {task(R"(volume_mount { volume = "v" })"), 4, "no volume"},
          {job(R"(update {; canary = 1; min_healthy_time = "6m"; })"), 4,
           "shorter than healthy_deadline (5m"},
          {job(R"(update {; canary = 1; progress_deadline = "1m"; })"), 2, "shorter than progress_deadline"},
          {group("update {; max_parallel = -1; }"), 4, "max_parallel"},
          {group("update {; auto_promote = true; }"), 4, "no canaries to promote"},
          {group(R"(update {; health_check = "ping"; })"), 4, "health_check"},
          {group("update { canary = 2000000000 }"), 3, "canary can be at most"},
          {in_task(""), 3, "driver is required"},
          {config("raw_exec", ""), 4, "needs command"},
          {config("raw_exec", R"(work_dri = "/")"), 5, R"(no setting "work_dri"; did you mean "work_dir"?)"},
          {config("raw_exec", R"(args = "a")"), 5, "args must be a list of strings"},
          {config("docker", R"(mount {; tpye = "bind"; })"), 6, R"(did you mean "type"?)"},
          {config("other", "a = " + std::string(70, '[') + std::string(70, ']')), 1, "nesting"},
          {"{\"ID\": \"j\", \"TaskGroups\": [{\n\"Count\": -1}]}", 2, "count must be"},
      });
}

TEST(Validation, Warns) {
  expect_findings(Severity::warning,
                  {
                      {job(R"(type = "system"; update { canary = 150 })"), 3, "is a percentage"},
                      {group("count = 2; update { max_parallel = 3 }"), 4, "every allocation at once"},
                      {task("restart { attempts = 1000 }"), 4, "do not fit"},
                      {task(R"(resources {; network {}; })"), 5, "deprecated"},
                      {config("rawexec", ""), 7, R"(did you mean "raw_exec"?)"},
                  });
}

TEST(Validation, ABlockOfConfigMayBeWrittenAsAValue) {
  EXPECT_EQ(
      findings(config("docker", R"(image = "x"; labels = merge({ a = 1 }); mounts = [{ type = "bind" }])")),
      "");
}

TEST(Validation, AGatewayNeedsNoTask) {
  EXPECT_THAT(findings(in_group("service {}")), HasSubstr("no task"));
  EXPECT_THAT(findings(in_group("service {; connect {; gateway {; mesh {}; }; }; }")),
              testing::Not(HasSubstr("no task")));
}

TEST(Validation, NeverShowsAConfigValue) {
  const std::string file = config("docker", R"(image = "x"; auth { password = [lower("HUSH")] })");
  EXPECT_THAT(findings(file), testing::AllOf(HasSubstr("password must be"), testing::Not(HasSubstr("hush"))));
}

}  // namespace
}  // namespace berth::jobspec
