#include "api/allocation_views.hpp"

#include "base/projection.hpp"

namespace berth::api {
namespace {

Resources older_form(int64_t cpu_shares, int64_t memory_mb, int64_t disk_mb, List<NetworkResource> networks) {
  return {.cpu = static_cast<int>(cpu_shares),
          .cores = 0,
          .memory_mb = static_cast<int>(memory_mb),
          .memory_max_mb = 0,
          .disk_mb = static_cast<int>(disk_mb),
          .networks = std::move(networks),
          .secrets_mb = 0,
          .iops = 0};
}

void write_older_resources(JsonWriter& out, const AllocatedResources& resources) {
  const AllocatedShared& shared = resources.shared;
  Resources total =
      older_form(resources.peak_cpu_shares, resources.peak_memory_mb, shared.disk_mb, shared.networks);
  Map<Resources> tasks;
  for (const auto& [name, task] : resources.tasks) {
    Resources& own = tasks[name] = older_form(task.cpu.cpu_shares, task.memory.memory_mb, 0, task.networks);
    own.cores = static_cast<int>(task.cpu.reserved_cores.size());
    own.memory_max_mb = static_cast<int>(task.memory.memory_max_mb);
    total.networks.insert(total.networks.end(), task.networks.begin(), task.networks.end());
  }
  write_json_member(out, "Resources", total);
  write_json_member(out, "SharedResources", older_form(0, 0, shared.disk_mb, shared.networks));
  write_json_member(out, "TaskResources", tasks);
}

// A filter may use the fields of the row or of the whole allocation. The job is by far the largest
// part of that, so it is written only if the filter could mean it.
void write_for_filter(JsonWriter& out, Allocation alloc, bool with_job) {
  out.begin_object();
  write_json_member(out, "JobType", alloc.job->type);
  write_json_member(out, "JobVersion", alloc.job->version);
  write_older_resources(out, *alloc.allocated_resources);
  if (!with_job) alloc.job = nullptr;
  write_json_fields(out, alloc);
  out.end_object();
}

void write_stub(JsonWriter& out, const Allocation& alloc, bool resources, bool task_states) {
  auto stub = project<AllocationStub>(alloc);
  stub.job_type = *alloc.job->type;
  stub.job_version = *alloc.job->version;
  if (!resources) stub.allocated_resources = nullptr;
  if (!task_states) stub.task_states = nullptr;
  write_json(out, stub);
}

}  // namespace

void write_allocation_stub(JsonWriter& out, const Ref<Allocation>& alloc) {
  write_stub(out, *alloc, false, true);
}

void write_allocation(JsonWriter& out, const Ref<Allocation>& alloc) {
  out.begin_object();
  write_json_fields(out, *alloc);
  write_older_resources(out, *alloc->allocated_resources);
  out.end_object();
}

Answer answer_allocation_stubs(const server::Context& context, const Call& call,
                               std::vector<Ref<Allocation>> allocs) {
  const uint64_t index = index_of_table<Allocation>(context.state());
  const Result<bool> resources = call.flag("resources");
  const Result<bool> task_states = call.flag("task_states", true);
  if (!resources) return refuse(index, resources.error());
  if (!task_states) return refuse(index, task_states.error());
  const bool with_job = replace_all(call.text("filter"), "JobID", "").find("Job") != std::string::npos;

  RowForm<Ref<Allocation>> form{
      .position = by_creation<Allocation>,
      .write = [resources = *resources, task_states = *task_states](
                   JsonWriter& out,
                   const Ref<Allocation>& alloc) { write_stub(out, *alloc, resources, task_states); },
      .write_for_filter = [with_job](
                              JsonWriter& out,
                              const Ref<Allocation>& alloc) { write_for_filter(out, *alloc, with_job); }};
  return answer_list(context.executor, index, std::move(allocs), std::move(form));
}

}  // namespace berth::api
