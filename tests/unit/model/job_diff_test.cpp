#include "model/job_diff.hpp"

#include <functional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/job_defaults.hpp"

// The expected names and nesting are those that Nomad 1.11.3 gives for the same changes.
namespace berth {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

Job example() {
  Task task{.name = "t",
            .driver = "docker",
            .config = {R"({"args":["a","b"],"image":"i:1","labels":[{"x":"y"}]})"},
            .env = {{"A", "1"}},
            .artifacts = {{.getter_source = "http://x/1"}, {.getter_source = "http://x/2"}}};
  TaskGroup group{.name = "g",
                  .constraints = {{"${meta.a}", "1", "="}},
                  .tasks = {task},
                  .networks = {{.dynamic_ports = {{"http"}}}},
                  .services = {{.name = "s", .tags = {"a", "b"}, .checks = {{.name = "c", .path = "/"}}}}};
  return {.id = "j", .task_groups = {group}};
}

// As in "g/t/Config/image: i:1 > i:2".
template <class Diff>
void list_changes(const Diff& diff, const std::string& path, std::vector<std::string>& lines) {
  for (const FieldDiff& field : diff.fields) {
    if (field.type != DiffType::none)
      lines.push_back(fmt::format("{}{}: {} > {}", path, field.name, field.old, field.new_));
  }
  for (const ObjectDiff& object : diff.objects) {
    list_changes(object, path + object.name + "/", lines);
  }
}

std::vector<std::string> changes_in(const JobDiff& diff) {
  std::vector<std::string> lines;
  list_changes(diff, "", lines);
  for (const TaskGroupDiff& group : diff.task_groups) {
    list_changes(group, group.name + "/", lines);
    for (const TaskDiff& task : group.tasks) {
      list_changes(task, group.name + "/" + task.name + "/", lines);
    }
  }
  return lines;
}

JobDiff diff_after(const std::function<void(TaskGroup&)>& change) {
  Job before = example();
  Job after = before;
  change(after.task_groups[0]);
  apply_defaults(before);
  apply_defaults(after);
  after.version = 7;
  return diff_jobs(&before, after);
}

std::vector<std::string> changes_after(const std::function<void(TaskGroup&)>& change) {
  return changes_in(diff_after(change));
}

TEST(JobDiff, WhatTheServerSetsIsNoChange) {
  const JobDiff diff = diff_after([](TaskGroup&) {});
  EXPECT_EQ(diff.type, DiffType::none);
  EXPECT_THAT(diff.objects, IsEmpty());
  EXPECT_EQ(diff.task_groups.at(0).tasks.at(0).type, DiffType::none);
}

TEST(JobDiff, ConfigIsFlattenedAndListedWithItsContext) {
  const JobDiff diff = diff_after([](TaskGroup& group) {
    group.tasks[0].config = {R"({"args":["a"],"image":"i:1","labels":[{"x":"z"}],"tty":true})"};
  });
  EXPECT_THAT(changes_in(diff), ElementsAre("g/t/Config/args[1]: b > ", "g/t/Config/labels[0][x]: y > z",
                                            "g/t/Config/tty:  > true"));
  EXPECT_EQ(diff.type, DiffType::edited);
  EXPECT_THAT(
      to_json(diff),
      ::testing::HasSubstr(R"({"Type":"None","Name":"image","Old":"i:1","New":"i:1","Annotations":null})"));
}

TEST(JobDiff, BlocksAreMatchedByNameAndListsByItem) {
  EXPECT_THAT(
      changes_after([](TaskGroup& group) {
        group.services[0].tags = {"b", "c"};
        group.services[0].checks[0].path = "/up";
      }),
      ElementsAre("g/Service/Tags/Tags:  > c", "g/Service/Tags/Tags: a > ", "g/Service/Check/Path: / > /up"));
  EXPECT_THAT(changes_after(
                  [](TaskGroup& group) { group.tasks[0].artifacts.erase(group.tasks[0].artifacts.begin()); }),
              Contains("g/t/Artifact/GetterSource: http://x/1 > "));
}

TEST(JobDiff, AConstraintOrNetworkIsDeletedAndAdded) {
  const auto objects =
      diff_after([](TaskGroup& group) { group.constraints[0].r_target = "2"; }).task_groups[0].objects;
  ASSERT_EQ(objects.size(), 2U);
  EXPECT_EQ(objects[0].type, DiffType::added);
  EXPECT_EQ(objects[1].type, DiffType::deleted);
  EXPECT_THAT(changes_after([](TaskGroup& group) { group.networks[0].dynamic_ports[0].to = 80; }),
              Contains("g/Network/Dynamic Port/To:  > 80"));
}

TEST(JobDiff, ChangesThatNomadLeavesOutAreShown) {
  EXPECT_THAT(changes_after([](TaskGroup& group) {
                group.update = UpdateStrategy{.stagger = 1s};
                group.migrate = MigrateStrategy{.surge = true};
                group.tasks[0].lifecycle = TaskLifecycle{"prestart"};
                group.tasks[0].env["EMPTY"] = "";
              }),
              UnorderedElementsAre("g/Update/Stagger: 30000000000 > 1000000000", "g/Migrate/Surge:  > true",
                                   "g/t/Env[EMPTY]:  > ", "g/t/Lifecycle/Hook:  > prestart",
                                   "g/t/Lifecycle/Sidecar:  > false"));
}

}  // namespace
}  // namespace berth
