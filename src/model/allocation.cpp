#include "model/allocation.hpp"

namespace berth {

BERTH_DEFINE_JSON(AllocatedResources);
BERTH_DEFINE_JSON(Allocation);
BERTH_DEFINE_JSON(AllocationStub);
BERTH_DEFINE_JSON(PlacementMetrics);
BERTH_DEFINE_JSON(TaskState);

void link_job(Allocation& alloc, Ref<Job> job) {
  alloc.job_spec_index = job->job_modify_index.value_or(0);
  alloc.job = std::move(job);
}

const TaskGroup& group_of(const Allocation& alloc) {
  const TaskGroup* group = find_group(*alloc.job, alloc.task_group);
  BERTH_ASSERT(group != nullptr);
  return *group;
}

bool has_ended(ClientStatus status) {
  return status == ClientStatus::complete || status == ClientStatus::failed || status == ClientStatus::lost;
}

std::string allocation_name(std::string_view job_id, std::string_view group, int index) {
  return fmt::format("{}.{}[{}]", job_id, group, index);
}

int index_of(const Allocation& alloc) {
  std::string_view digits = std::string_view(alloc.name).substr(alloc.name.rfind('[') + 1);
  if (digits.ends_with(']')) digits.remove_suffix(1);
  return static_cast<int>(parse_integer(digits).value_or(0));
}

}  // namespace berth
