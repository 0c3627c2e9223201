#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/help.hpp"
#include "cli/job_input.hpp"
#include "cli/local_files.hpp"
#include "cli/run.hpp"
#include "fake_console.hpp"

namespace berth::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

const std::vector<Flag> flags = {{"detach", "", "Return."},
                                 {"var", "name=value", "Set."},
                                 {"n", "lines", "Count."},
                                 {.name = "ui", .refusal = "there is none"}};

Result<Arguments> parse(const Words& words) {
  return Arguments::parse(flags, words);
}

TEST(Flags, TakeGoNotation) {
  const auto parsed = parse({"--var", "a=1", "one", "-var=b=2", "-detach", "-", "-var", "-n", "--", "-n"});
  ASSERT_TRUE(parsed);
  EXPECT_THAT(parsed->all("var"), ElementsAre("a=1", "b=2", "-n"));
  EXPECT_THAT(parsed->positional(), ElementsAre("one", "-", "-n"));
  EXPECT_TRUE(parsed->on("detach"));
  EXPECT_FALSE(parsed->given("n"));
  EXPECT_FALSE(parse({"-detach", "-detach=false"})->on("detach", true));
  EXPECT_TRUE(parse({"-ui=false"}));
}

TEST(Flags, NameWhatIsWrong) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"-detatch"}, R"(did you mean "-detach"?)"},
      {{"-var"}, "-var needs a value"},
      {{"-detach=soon"}, R"(true or false, not "soon")"},
      {{"-ui"}, "-ui cannot be used: there is none"},
      {{"---"}, "unknown flag"},
  };
  for (const auto& [words, message] : cases) {
    const auto parsed = parse(words);
    ASSERT_FALSE(parsed) << message;
    EXPECT_THAT(parsed.error().message, HasSubstr(message));
  }
  EXPECT_EQ(*parse({"-n", "12"})->integer("n"), 12);
  for (const char* number : {"-n=-1", "-n=x", "-n=", "-n=99999999999999999999"}) {
    EXPECT_FALSE(parse({number})->integer("n")) << number;
  }
}

struct Outcome {
  int code;
  std::string out;
  std::string err;
};

Outcome berth(const Words& words, std::map<std::string, std::string> environment = {}) {
  FakeConsole console;
  console.environment = std::move(environment);
  // Nothing can listen there, so no test reaches an agent that happens to be running.
  console.environment["BERTH_ADDR"] = "unix:///dev/null/agent";
  const int code = dispatch(built_in_commands(), words, console);
  return {code, console.out, console.err};
}

TEST(Dispatch, GuidesTheUser) {
  struct Case {
    Words words;
    int code;
    std::string text;
  };
  const std::vector<Case> cases = {
      {{"-v"}, 0, "Berth v"},
      {{"-h"}, 0, "alloc logs"},
      {{"job", "--help"}, 0, "Usage: berth job <command>"},
      {{"help", "job", "stop"}, 0, "Usage: berth job stop [options] <job>..."},
      {{"logs", "-h"}, 0, "Usage: berth alloc logs"},
      {{}, 127, "Commands:"},
      {{""}, 127, "has no command"},
      {{"job"}, 1, "validate"},
      {{"jbo", "run"}, 127, R"(did you mean "job"?)"},
      {{"job", "statsu"}, 1, R"(did you mean "status"?)"},
      {{"sentinel", "list"}, 1, R"(Nomad's "sentinel" command yet)"},
      {{"plan"}, 255, "too few arguments"},
      {{"-address=x", "job", "status"}, 127, "flags go after"},
      {{"job", "run"}, 1, "too few arguments"},
      {{"system", "gc", "now"}, 1, R"(unexpected argument "now")"},
      {{"job", "status", "-t", "{{.ID"}, 1, "the template, line 1"},
      {{"job", "status", "-t", "{{.}}", "-json"}, 1, "-json and -t cannot"},
      {{"var", "get", "-template", "{{.}}", "a"}, 1, "go together"},
      {{"server-force-leave", "-h"}, 0, "Usage: berth server force-leave"},
      {{"operator", "api", "-X", "GET", "ftp://host/v1/jobs"}, 1, "a URL starts with http://"},
      {{"operator", "api", "-X", "GET", "-dryrun", "http://127.0.0.1:1/v1/jobs?x=a://b"},
       0,
       " 'http://127.0.0.1:1/v1/jobs?x=a://b'"},
      {{"import"}, 1, "name a Nomad agent"},
      {{"import", "-no-jobs", "web"}, 1, "-no-jobs cannot"},
      {{"job", "status", "-address=https://127.0.0.1:1", "-ca-cert=/no/ca.pem"}, 1, "as the CA certificate"},
      {{"job", "status", "-address=https://127.0.0.1:1", "-client-cert=a.pem"}, 1, "given together"},
      {{"tls", "cert", "create", "-server", "-cli"}, 1, "exactly one of"},
      {{"tls", "cert", "create", "-cli", "-region=../x"}, 1, "must be a name"},
      {{"tls", "ca", "create", "-days=0"}, 1, "days"},
      {{"tls", "cert", "info", "/dev/null"}, 1, "no certificate"},
      {{"job", "status", "-token=a\r\nb"}, 1, "control character"},
      {{"job", "status"}, 1, "unix:///dev/null/agent"},
      {{"job", "stop", ""}, 1, "ID is empty"},
      {{"job", "run", "/"}, 1, R"("/": is a directory)"},
      {{"job", "run", "/dev/zero"}, 1, "larger than the limit"},
      {{"job", "run", "/no/such.hcl"}, 1, R"("/no/such.hcl": no such file)"},
  };
  for (const auto& [words, code, text] : cases) {
    const Outcome outcome = berth(words);
    EXPECT_EQ(outcome.code, code) << join(words, " ");
    EXPECT_THAT(code == 0 ? outcome.out : outcome.err, HasSubstr(text));
    EXPECT_EQ(code == 0 ? outcome.err : outcome.out, "") << join(words, " ");
  }
}

TEST(Dispatch, EveryCommandIsWellDeclared) {
  for (const Command& command : built_in_commands()) {
    SCOPED_TRACE(std::string(command.name));
    std::vector<Flag> all = command.flags;
    all.insert(all.end(), command.general_flags.begin(), command.general_flags.end());
    std::set<std::string_view> names;
    for (const Flag& flag : all) {
      EXPECT_TRUE(names.insert(flag.name).second) << flag.name;
      EXPECT_NE(flag.help.empty(), flag.refusal.empty()) << flag.name;
    }
    const std::string help = command_help(command);
    for (const std::string_view line : split(help, '\n')) {
      EXPECT_LE(line.size(), 80U) << line;
    }
    EXPECT_FALSE(command.examples.empty());
    for (const std::string_view example : command.examples) {
      const std::vector<std::string_view> words = split(example, ' ');
      EXPECT_TRUE(example.starts_with(fmt::format("berth {}", command.name)));
      EXPECT_TRUE(Arguments::parse(all, Words(words.begin(), words.end()))) << example;
    }
  }
}

class JobFiles : public testing::Test {
 protected:
  JobFiles() { std::filesystem::create_directories(directory_); }
  ~JobFiles() override { std::filesystem::remove_all(directory_); }

  std::string path(const std::string& name) const { return directory_ / name; }
  std::string write(const std::string& name, std::string_view text) const {
    std::ofstream(path(name)) << text;
    return path(name);
  }

 private:
  std::filesystem::path directory_ = testing::TempDir() + fmt::format("berth-cli-{}", ::getpid());
};

TEST_F(JobFiles, TheExampleIsValidAndNeverOverwrites) {
  for (const char* length : {"-short=true", "-short=false"}) {
    const std::string file = path(length);
    ASSERT_EQ(berth({"init", length, file}).code, 0);
    const Outcome checked = berth({"validate", file});
    EXPECT_EQ(checked.code, 0) << checked.err;
    EXPECT_THAT(checked.out, testing::StartsWith("No agent answered"));
  }
  const std::string mine = write("mine.hcl", "precious");
  EXPECT_THAT(berth({"init", mine}).err, HasSubstr("exists already"));
  EXPECT_EQ(std::filesystem::file_size(mine), 8U);
}

TEST_F(JobFiles, OutputReadsVariablesAndNeighbouringFiles) {
  write("note.txt", "from a file");
  const std::string job = write("job.hcl", R"(
    variable "a" {}
    variable "b" {}
    variable "c" {}
    job "x" {
      meta {
        all = "${var.a} ${var.b} ${var.c} ${file("note.txt")}"
      }
    })");
  const Outcome outcome =
      berth({"job", "run", "-output", "-var", "a=flag", "-var-file", write("v.hcl", "b = \"vars\""), job},
            {{"NOMAD_VAR_a", "lost"}, {"NOMAD_VAR_c", "lost"}, {"BERTH_VAR_c", "env"}});
  EXPECT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(R"("all": "flag vars env from a file")"));
}

TEST_F(JobFiles, TheWorkingDirectoryComesFirst) {
  std::filesystem::create_directory(path("jobs"));
  write("both", "here");
  write("jobs/both", "beside");
  write("jobs/only", "beside");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(path(""));
  LocalEnvironment environment("jobs", "");
  EXPECT_EQ(*environment.read_file("both", 10), "here");
  EXPECT_EQ(*environment.read_file("only", 10), "beside");
  EXPECT_EQ(*environment.file_kind("only"), hcl::FileKind::missing);
  std::filesystem::current_path(before);
}

TEST_F(JobFiles, FaultsComeWithTheirLine) {
  const std::string job = write("job.hcl", R"(job "x" {
  group "g" {
    count = -3
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
})");
  const Outcome outcome = berth({"job", "run", job});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("job.hcl:3:"), HasSubstr("count = -3")));
}

TEST(Warnings, AreNotRepeated) {
  const JobFinding known{.severity = Severity::warning, .message = "old", .hint = "mend it"};
  const JobFinding fresh{.severity = Severity::warning, .message = "new"};
  EXPECT_THAT(new_warnings(warnings_text(JobFindings{known, fresh}), JobFindings{known}), ElementsAre("new"));
  EXPECT_THAT(new_warnings("no bullets", {}), ElementsAre("no bullets"));
  EXPECT_THAT(new_warnings("", {}), ElementsAre());
}

}  // namespace
}  // namespace berth::cli
