#include "cli/task_choice.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/lookup.hpp"

namespace berth::cli {
namespace {

std::vector<std::string> tasks_of(const Allocation& alloc) {
  std::vector<std::string> names;
  const TaskGroup* group = alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
  if (group == nullptr) return names;
  for (const Task& task : group->tasks) {
    names.push_back(task.name);
  }
  return names;
}

Result<std::string> allocation_of_job(Session& session, std::string_view task) {
  const auto job = find_job(session.api(), session.operand(0));
  if (!job) return job.error();
  const std::string id = job->value.id.value_or("");
  const auto allocs =
      decode<std::vector<AllocationStub>>(session.api()
                                              .in_namespace(job->value.namespace_.value_or(""))
                                              .get(Target("/v1/job") / id / "allocations"));
  if (!allocs) return allocs.error();
  const std::string group = session.arguments().text("group");
  const AllocationStub* best = best_allocation(*allocs, group, task);
  if (best == nullptr) {
    return not_found("job {} has no allocations{}", quote(id),
                     group.empty() ? "" : " of group " + quote(group));
  }
  if (session.view().verbose) session.output().warn("Using allocation " + quote(best->id));
  return best->id;
}

}  // namespace

Result<Allocation> choose_allocation(Session& session, std::string_view task) {
  const bool by_job = session.arguments().on("job");
  if (!by_job && session.arguments().given("group")) return invalid("-group needs -job");
  const Result<std::string> prefix = by_job ? allocation_of_job(session, task) : session.operand(0);
  if (!prefix) return prefix.error();
  auto found = find_allocation(session.api(), *prefix);
  if (found) return std::move(found->value);
  if (whole_byte_prefix(*prefix)) return found.error();
  return not_found("{}; if that is a job, add -job", found.error().message);
}

const AllocationStub* best_allocation(std::span<const AllocationStub> allocs, std::string_view group,
                                      std::string_view task) {
  const auto rank = [&](const AllocationStub& alloc) {
    return std::tuple(alloc.task_states && alloc.task_states->contains(task),
                      alloc.client_status == ClientStatus::running,
                      alloc.desired_status == DesiredStatus::run, alloc.create_index);
  };
  const AllocationStub* best = nullptr;
  for (const AllocationStub& alloc : allocs) {
    if (!group.empty() && alloc.task_group != group) continue;
    if (best == nullptr || rank(alloc) > rank(*best)) best = &alloc;
  }
  return best;
}

std::string named_task(const Session& session) {
  return session.arguments().text("task", session.operand(1));
}

Status check_task(const Allocation& alloc, const std::string& name) {
  const std::vector<std::string> names = tasks_of(alloc);
  if (std::ranges::count(names, name) > 0) return {};
  const std::string hint = did_you_mean(name, names);
  return not_found("the allocation has no task {}; {}", quote(name),
                   hint.empty() ? "it has " + join(names, ", ") : hint);
}

Result<std::string> choose_task(const Allocation& alloc, const std::string& name) {
  if (!name.empty()) {
    if (const Status known = check_task(alloc, name); !known) return known.error();
    return name;
  }
  const std::vector<std::string> names = tasks_of(alloc);
  if (names.size() == 1) return names.front();
  return invalid("the allocation has several tasks; name one of them: {}", join(names, ", "));
}

}  // namespace berth::cli
