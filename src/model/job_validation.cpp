#include "model/job_validation.hpp"

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/support.hpp"
#include "model/validation/checks.hpp"

namespace berth {
namespace {

using validation::Report;

constexpr int min_disk_mb = 10;
constexpr size_t max_job_bytes = size_t{8} << 20;
constexpr size_t max_job_nesting = max_json_depth / 2;
constexpr size_t max_description_bytes = 1000;

template <class Block>
void check_support(const Report& report, const Block& block) {
  for (const UnsupportedField& field : unsupported_fields()) {
    const auto* const find_use = std::get_if<UseFinder<Block>>(&field.find_use);
    const std::optional<std::string> path = find_use != nullptr ? (*find_use)(block) : std::nullopt;
    if (!path) continue;
    const std::string_view name = field.name.substr(field.name.find('.') + 1);
    if (field.handling == Handling::refuse) {
      report.error(*path,
                   fmt::format("Berth does not support {} yet, and without it {}", name, field.effect));
    } else {
      report.warn(*path, fmt::format("Berth does not act on {} yet, so {}", name, field.effect));
    }
  }
}

void check_name(const Report& report, Report::Field field, std::string_view name) {
  if (!report.require(field, name)) return;
  if (name.size() > max_job_name_bytes) {
    report.error(field.member,
                 fmt::format("{} is longer than the limit of {} bytes", field.shown, max_job_name_bytes));
  } else if (name.find('\0') != std::string_view::npos) {
    report.error(field.member, fmt::format("{} holds a NUL character", field.shown));
  }
}

void check_identity(const Report& report, const Job& job) {
  check_name(report, {"id", "the job's ID"}, *job.id);
  if (job.name != job.id) check_name(report, {"name", "the job's name"}, *job.name);
  if (job.id->find_first_of(" \t\r\n") != std::string::npos) {
    report.error("id", fmt::format("the job's ID {} holds white space", quote(*job.id)),
                 "put the longer title in the job's name argument");
  }
  if (!validation::is_plain_name(*job.node_pool, "-_")) {
    report.error("node_pool", "node_pool must be at most 128 letters, digits, - and _");
  }
  if (std::ranges::find(job.datacenters, "") != job.datacenters.end()) {
    report.error("datacenters", "datacenters holds an empty name");
  }
}

void check_tasks(const Report& report, const TaskGroup& group, const Job& job) {
  std::set<std::string_view> names;
  const Task* leader = nullptr;
  for (size_t i = 0; i < group.tasks.size(); ++i) {
    const Task& task = group.tasks[i];
    const Report block = report.in_item("tasks", i, "task", task.name);
    if (!task.name.empty() && !names.insert(task.name).second) {
      block.error("name", "another task of the group has this name");
    }
    if (task.leader && leader != nullptr) {
      block.error("leader", fmt::format("task {} is already the group's leader", quote(leader->name)));
    }
    if (task.leader) leader = &task;
    validation::check_task(block, task, group, job);
    check_support(block, task);
  }
}

// A gateway brings its own task.
bool has_gateway(const TaskGroup& group) {
  return std::ranges::any_of(
      group.services, [](const Service& service) { return service.connect && service.connect->gateway; });
}

void check_group(const Report& report, const TaskGroup& group, const Job& job) {
  check_name(report, "name", *group.name);
  if (kind_of(job) == JobKind::system && *group.count > 1) {
    report.error("count",
                 fmt::format("a system job runs once on each node, so count cannot be {}", *group.count));
  } else {
    report.between("count", *group.count, 0, max_job_count);
  }
  if (group.tasks.empty() && !has_gateway(group)) report.error("", "the group has no task");
  if (group.tasks.size() > max_tasks_per_group) {
    return report.error("", fmt::format("the group has {} tasks, and the limit is {}", group.tasks.size(),
                                        max_tasks_per_group));
  }
  report.at_least("shutdown_delay", group.shutdown_delay.value_or(0s), 0s);
  report.in("ephemeral_disk", "ephemeral_disk")
      .at_least({"size_mb", "size"}, *group.ephemeral_disk->size_mb, min_disk_mb);
  validation::check_constraints(report, group.constraints, validation::ConstraintLevel::job_or_group);
  validation::check_affinities(report, group.affinities, job);
  validation::check_spreads(report, group.spreads, job);
  validation::check_group_policies(report, group, job);
  validation::check_networks(report, group);
  validation::check_volumes(report, group, job);
  validation::check_services(report, group);
  check_support(report, group);
  check_tasks(report, group, job);
}

// A deployment is promoted as a whole.
void check_auto_promote(const Report& report, const Job& job) {
  bool automatic = false;
  bool manual = false;
  for (const TaskGroup& group : job.task_groups) {
    if (group.update && *group.update->canary > 0) (*group.update->auto_promote ? automatic : manual) = true;
  }
  if (automatic && manual)
    report.warn("", "auto_promote takes effect only if every group with canaries sets it");
}

void check_groups(const Report& report, const Job& job) {
  if (job.task_groups.empty()) report.error("", "the job has no group");
  if (job.task_groups.size() > max_groups_per_job) {
    return report.error("", fmt::format("the job has {} groups, and the limit is {}", job.task_groups.size(),
                                        max_groups_per_job));
  }
  std::set<std::string_view> names;
  int64_t total_count = 0;
  for (size_t i = 0; i < job.task_groups.size(); ++i) {
    const TaskGroup& group = job.task_groups[i];
    const Report block = report.in_item("task_groups", i, "group", *group.name);
    if (!group.name->empty() && !names.insert(*group.name).second) {
      block.error("name", "another group has this name");
    }
    check_group(block, group, job);
    total_count += std::clamp(*group.count, 0, max_job_count);
  }
  if (total_count > max_job_count) {
    report.error("",
                 fmt::format("the counts of the groups add up to more than the limit of {}", max_job_count));
  }
  check_auto_promote(report, job);
}

size_t nesting_of(std::string_view json) {
  size_t depth = 0;
  size_t deepest = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '{' || c == '[') deepest = std::max(deepest, ++depth);
    if (c == '}' || c == ']') --depth;
  }
  return deepest;
}

// A job is stored and sent inside other documents, and those must still be readable.
void check_size(const Report& report, const Job& job) {
  const std::string json = to_json(job, JsonStyle::stored);
  if (json.size() > max_job_bytes) {
    report.error("", fmt::format("the job takes more than the limit of {} MiB", max_job_bytes >> 20));
  }
  if (nesting_of(json) > max_job_nesting) {
    report.error("",
                 fmt::format("a config or policy block takes the job past the limit of {} levels of nesting",
                             max_job_nesting));
  }
}

}  // namespace

JobFindings validate_job(const Job& job) {
  validation::Collected collected;
  const Report report(collected);
  check_identity(report, job);
  report.one_of("type", *job.type, {"service", "batch", "system", "sysbatch"});
  report.between("priority", *job.priority, 1, max_job_priority);
  if (job.ui && job.ui->description.size() > max_description_bytes) {
    report.error("ui/description", fmt::format("the ui description is longer than the limit of {} bytes",
                                               max_description_bytes));
  }
  validation::check_constraints(report, job.constraints, validation::ConstraintLevel::job_or_group);
  validation::check_affinities(report, job.affinities, job);
  validation::check_spreads(report, job.spreads, job);
  validation::check_launch(report, job);
  check_support(report, job);
  check_groups(report, job);
  if (collected.errors == 0) check_size(report, job);
  return std::move(collected.findings);
}

}  // namespace berth
