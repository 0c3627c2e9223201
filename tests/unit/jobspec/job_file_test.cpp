#include "jobspec/job_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/json.hpp"
#include "snippets.hpp"

namespace berth::jobspec {
namespace {

using testing::HasSubstr;

struct Case {
  std::string file;
  std::string expected;
};

// The job with its empty fields left out, or else the errors.
std::string outcome(std::string_view text, const JobFileOptions& options = {}) {
  const JobFile file = parse_job_file("j.hcl", text, options);
  return file.job ? to_json(*file.job, JsonStyle::stored) : render(file.diagnostics);
}

TEST(JobFile, GivesWhatWasWritten) {
  for (
      const auto& [file, expected] : std::vector<Case>{
          {in_job(""), R"({"ID":"j","Name":"j"})"},
          {in_job(R"(id = "x"; priority = "5"; type = null)"), R"({"ID":"x","Name":"j","Priority":5})"},
          {in_job("datacenters = []; meta = { a = 1 }"), R"("Datacenters":[],"Meta":{"a":"1"})"},
          {in_job(R"(group "g" {}; task "t" {})"), R"([{"Name":"t","Tasks":[{"Name":"t"}]},{"Name":"g"}])"},
          {in_job(R"(vault { role = "r" }; task "t" {})"), R"("Vault":{"Role":"r","Env":true,)"},
          {in_job(R"(secret "a" {}; task "t" {; secret "b" {}; })"), R"([{"Name":"b"},{"Name":"a"}])"},
          {in_job(R"(constraint {; attribute = "${attr.x}"; version = "> 1"; })"),
           R"({"LTarget":"${attr.x}","RTarget":"> 1","Operand":"version"})"},
          {in_job("constraint { distinct_hosts = true }"),
           R"({"RTarget":"true","Operand":"distinct_hosts"})"},
          {in_job(R"(periodic { crons = ["@daily"] })"), R"({"Specs":["@daily"],"SpecType":"cron"})"},
          {in_group(R"(network {; port "a" {}; port "b" { static = 80 }; })"),
           R"("ReservedPorts":[{"Label":"b","Value":80}],"DynamicPorts":[{"Label":"a"}])"},
          {in_group(R"(volume "v" { type = "host" })"), R"("Volumes":{"v":{"Name":"v","Type":"host"}})"},
          {in_group(
               R"(dynamic "task" {; for_each = ["a"]; labels = [task.value]; content { user = task.value }; })"),
           R"("Tasks":[{"Name":"a","User":"a"}])"},
          {in_task(R"(identity { name = "x" }; identity { env = true })"),
           R"("Identity":{"Env":true},"Identities":[{"Name":"x"}])"},
          {in_task(R"(scaling "mem" {})"), R"("Type":"vertical_mem")"},
          {in_task(R"(kill_timeout = "1m")"), R"("KillTimeout":60000000000)"},
          {in_task(R"(config {; b = { x = 0.5 }; a "l" {}; c = merge({ y = 1 }); d = null; })"),
           R"("Config":{"a":[{"l":[{}]}],"b":[{"x":0.5}],"c":{"y":1}})"},
          {R"({"Job": {"ID": "a"}})", R"({"ID":"a"})"},
          {R"( {"id": "a"})", R"({"ID":"a"})"},
          {R"({"variable": {"n": {"type": "number", "default": 2}}, "job": {"a": {"//": "", "group": {"g":
               {"count": "${var.n + 1}", "task": [{"t": {"config": {"m": {"k": "\"${upper(\"x\")}\""}}}}]}}}}})",
           R"("Count":3,"Tasks":[{"Name":"t","Config":{"m":{"k":"\"X\""}}}])"},
      }) {
    EXPECT_THAT(outcome(file), HasSubstr(expected)) << file;
  }
}

TEST(JobFile, SaysWhereAndWhat) {
  for (const auto& [file, expected] : std::vector<Case>{
           {"", "j.hcl:1:1: the file has no job block"},
           {"job \"a\" {}\njob \"b\" {}", "2:1: only one job block is allowed here; the first is on line 1"},
           {in_group("cont = 1"), R"(3:1: unknown argument "cont" in group; did you mean "count"?)"},
           {in_task("resource {}"), R"(4:1: unknown block "resource" in task; did you mean "resources"?)"},
           {in_task("count = 1"), R"(4:1: unknown argument "count" in task; it belongs in group)"},
           {in_task(R"(command = "x")"), "it belongs in the task's config block"},
           {in_task("config = {}"), R"(4:1: "config" is a block, not an argument)"},
           {in_task("driver {}"), R"(4:1: "driver" is an argument, not a block)"},
           {in_group(R"(count = "many")"), "3:9: count: expected a number"},
           {in_group("count = 1e10"), "3:9: count: expected a number between"},
           {in_task(R"(kill_timeout = "5 parsecs")"), "4:16: kill_timeout: expected a duration"},
           {in_task("env { a = [] }"), "4:11: a: expected a string"},
           {in_task("env = {}; env {}"), "only one env block"},
           {in_task("lifecycle {}"), R"(4:1: the lifecycle block needs the argument "hook")"},
           {in_job(R"(dynamic "grup" {; for_each = []; content {}; })"),
            R"(2:9: unknown block "grup" in job)"},
           {in_job("group {}"), "2:1: the group block needs a name"},
           {in_job(R"(update "x" {})"), "2:8: the update block takes no label"},
           {"{\"Job\": {\n\"ID\": }}", "j.hcl:2:7: "},
           {"{\"ID\": \"a\",\n}", "j.hcl:1:11: JSON takes no comma after the last item"},
           {"{\n// c\n}", "j.hcl:2:1: JSON has no comments"},
           {R"({"TaskGroups": {}})", "j.hcl:1:2: TaskGroups: expected"},
           {"{\"TaskGroups\": [{\n \"Count\": \"x\"}]}", "j.hcl:2:2: TaskGroups[0].Count: expected"},
           {"{\"job\": {\"a\": {\n\"type\": \"${var.none}\"}}}", "j.hcl:2:9: "},
           {"{\"job\": {\"a\": {\n\"grup\": {}}}}",
            R"(2:1: unknown key "grup" in job; did you mean "group"?)"},
       }) {
    EXPECT_THAT(outcome(file), HasSubstr(expected)) << file;
  }
}

TEST(JobFile, ReportsSeveralErrorsInTheOrderOfTheFile) {
  const JobFile file = parse_job_file("j.hcl", in_group(R"(foo = 1; task "t" { bar = 1 }; count = true)"));
  ASSERT_EQ(file.diagnostics.size(), 3);
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(file.diagnostics[i].at.line, 3 + i);
  }
}

TEST(JobFile, WarnsOfAnUnknownJsonKeyThatHoldsSomething) {
  const JobFile file = parse_job_file("j", R"({"Job": {"id": "a", "Old": "", "Meta": {"Cont": "1"},
"TaskGroups": [{"Cont": 3, "Gone": null, "Tasks": [{"Config": {"any": 1}}]}]}})");
  ASSERT_TRUE(file.job);
  ASSERT_EQ(file.diagnostics.size(), 1) << render(file.diagnostics);
  EXPECT_EQ(to_string(file.diagnostics[0]),
            R"(j:2:17: warning: unknown key "Cont" in TaskGroups[0] is ignored; did you mean "Count"?)");
}

TEST(JobFile, ReportsEveryWrongJsonValue) {
  EXPECT_THAT(outcome(R"({"Priority": "x", "Meta": {"a": 1}, "TaskGroups": [{}, {"Count": true}]})"),
              testing::AllOf(HasSubstr("1:2: Priority: expected"), HasSubstr("1:28: Meta.a: expected"),
                             HasSubstr("1:57: TaskGroups[1].Count: expected")));
}

TEST(JobFile, EveryEncodingGivesTheSameJob) {
  for (const std::string& plain : {in_task("env { a = 1 }"), std::string("{\n\"ID\": \"j\"}")}) {
    std::string utf16 = "\xff\xfe";
    for (const char c : plain) {
      utf16 += {c, '\0'};
    }
    EXPECT_EQ(outcome(utf16), outcome(plain));
    EXPECT_EQ(outcome("\xef\xbb\xbf" + replace_all(plain, "\n", "\r\n")), outcome(plain));
  }
}

TEST(JobFile, ReadsHcl1WhenAsked) {
  const std::string old = in_job(R"(datacenters = "dc1"; group {; g {; task "t" {; resources = { cpu = 5 };
                                    env { a = 1 }; env { b = 2 }; }; }; })");
  const std::string modern = in_job(R"(datacenters = ["dc1"]; group "g" {; task "t" {; resources { cpu = 5 };
                                       env = { a = 1, b = 2 }; }; })");
  EXPECT_EQ(outcome(old, {.hcl1 = true}), outcome(modern));
}

TEST(JobFile, TakesVariablesFromTheOptions) {
  EXPECT_THAT(outcome("variable \"n\" {}\n" + in_group("count = var.n"), {.variables = {.flags = {"n=4"}}}),
              HasSubstr(R"("Count":4)"));
}

TEST(JobFile, RefusesABlockThatMultipliesTooFar) {
  std::string secrets;
  for (int i = 0; i < 2000; ++i) {
    secrets += "secret \"s\" {};";
  }
  const std::string tasks = R"(dynamic "task" {; for_each = range(1000); labels = ["t"]; content {}; })";
  EXPECT_THAT(outcome(in_group(secrets + tasks)), HasSubstr("limit"));
}

}  // namespace
}  // namespace berth::jobspec
