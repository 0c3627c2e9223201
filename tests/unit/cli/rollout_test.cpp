#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/commands.hpp"
#include "cli/diff_view.hpp"
#include "cli/restart_options.hpp"

namespace berth::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> texts_of(const JobDiff& diff, bool verbose) {
  std::vector<std::string> texts;
  for (const DiffLine& line : diff_lines(diff, verbose)) {
    texts.push_back(line.text);
  }
  return texts;
}

TEST(DiffView, LinesUpMarkersAndValuesAndOnlyNamesWhatIsNew) {
  using enum DiffType;
  const ObjectDiff config{
      edited, "Config", {{none, "args[0]", "-c", "-c"}, {edited, "image", "a:1", "a:\n2"}}};
  const TaskDiff changed{
      edited, "main", {{added, "Env[A]", "", "b"}}, {config}, {"forces create/destroy update"}};
  const TaskDiff fresh{added, "two", {{added, "Driver", "", "exec"}}};
  const JobDiff diff{.type = edited,
                     .id = "web",
                     .task_groups = {{.type = edited,
                                      .name = "app",
                                      .fields = {{edited, "Count", "2", "3", {"forces create"}}},
                                      .tasks = {changed, fresh},
                                      .updates = {{"create", 1}, {"ignore", 2}}}}};
  // clang-format off
  EXPECT_THAT(texts_of(diff, false), ElementsAre(
      R"(+/- Job: "web")",
      R"(+/- Task Group: "app" (1 create, 2 ignore))",
      R"(  +/- Count: "2" => "3" (forces create))",
      R"(  +/- Task: "main" (forces create/destroy update))",
      R"(    +   Env[A]: "b")",
      R"(    +/- Config {)",
      R"(          args[0]: "-c")",
      R"(      +/- image:   "a:1" => "a:\n2")",
      R"(        })",
      R"(  +   Task: "two")"));
  // clang-format on
  EXPECT_EQ(texts_of(diff, true).back(), R"(    + Driver: "exec")");
}

Result<RestartOptions> options_of(const std::vector<std::string>& words) {
  return read_restart_options(*Arguments::parse(job_restart_commands().front().flags, words));
}

TEST(RestartOptions, RefusesWhatCannotBeMeant) {
  for (const char* word : {"-batch-size=0", "-batch-size=101%", "-batch-size=%", "-batch-wait=-1s",
                           "-batch-wait=soon", "-on-error=retry"}) {
    EXPECT_THAT(options_of({word}).error().message, HasSubstr(std::string(split(word, '=').front())));
  }
  EXPECT_FALSE(options_of({"-task=a", "-reschedule"}).ok());
  const Job job{.task_groups = {{.name = "web", .tasks = {{.name = "a"}}}, {.name = "db"}}};
  EXPECT_TRUE(check_restart_options(*options_of({"-task=a"}), job).ok());
  EXPECT_FALSE(check_restart_options(*options_of({"-task=a", "-group=db"}), job).ok());
  EXPECT_FALSE(check_restart_options(*options_of({"-group=other"}), job).ok());
}

TEST(RestartOptions, YesAnswersTheQuestionsButDoesNotOverruleFail) {
  const RestartOptions options = *options_of({"-yes", "-batch-wait=ask"});
  EXPECT_EQ(options.batch_wait, 0s);
  EXPECT_EQ(options.on_error, OnError::go_on);
  EXPECT_EQ(options_of({"-yes", "-on-error=fail"})->on_error, OnError::fail);
}

TEST(RestartOptions, APercentageIsOfTheChosenRunningAllocationsAndRoundsUp) {
  std::vector<AllocationStub> allocs(5, {.task_group = "web", .client_status = ClientStatus::running});
  allocs.push_back({.task_group = "web", .client_status = ClientStatus::failed});
  allocs.push_back({.task_group = "db", .client_status = ClientStatus::running});
  const auto batches = restart_batches(*options_of({"-group=web", "-batch-size=50%"}), allocs);
  EXPECT_THAT(batches, ElementsAre(testing::SizeIs(3), testing::SizeIs(2)));
}

}  // namespace
}  // namespace berth::cli
