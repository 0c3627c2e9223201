#include "model/plan_annotations.hpp"

#include <array>
#include <utility>

#include "base/text.hpp"
#include "model/job_change.hpp"

namespace berth {
namespace {

constexpr const char* forces_create = "forces create";
constexpr const char* forces_destroy = "forces destroy";

constexpr auto fates = std::to_array<std::pair<const char*, int64_t DesiredUpdates::*>>({
    {"ignore", &DesiredUpdates::ignore},
    {"create", &DesiredUpdates::place},
    {"migrate", &DesiredUpdates::migrate},
    {"destroy", &DesiredUpdates::stop},
    {"canary", &DesiredUpdates::canary},
    {"in-place update", &DesiredUpdates::in_place_update},
    {"create/destroy update", &DesiredUpdates::destructive_update},
});

void annotate_count(FieldDiff& count) {
  const int64_t was = parse_integer(count.old).value_or(0);
  const int64_t is = parse_integer(count.new_).value_or(0);
  if (was != is) count.annotations = {is > was ? forces_create : forces_destroy};
}

const char* effect_of(const TaskDiff& task, const TaskGroupDiff& group, const Job* before, const Job& after) {
  if (group.type == DiffType::added) return forces_create;
  if (group.type == DiffType::deleted) return forces_destroy;
  return needs_replacement(*before, after, group.name, task.name) ? "forces create/destroy update"
                                                                  : "forces in-place update";
}

}  // namespace

void annotate(JobDiff& diff, const Job* before, const Job& after, const Map<DesiredUpdates>& updates) {
  for (TaskGroupDiff& group : diff.task_groups) {
    if (const auto counts = updates.find(group.name); counts != updates.end()) {
      for (const auto& [fate, count] : fates) {
        if (counts->second.*count > 0) group.updates[fate] = counts->second.*count;
      }
    }
    for (FieldDiff& field : group.fields) {
      if (field.name == "Count") annotate_count(field);
    }
    for (TaskDiff& task : group.tasks) {
      if (task.type != DiffType::none) task.annotations = {effect_of(task, group, before, after)};
    }
  }
}

}  // namespace berth
