#include "acl/job_rights.hpp"

#include <algorithm>
#include <array>

#include "model/node_pool.hpp"

namespace berth::acl {
namespace {

// A driver that is not known here counts as having no isolation.
constexpr auto confining_drivers = std::to_array<std::string_view>({"docker", "exec", "java", "podman"});

void add_volume_needs(Needs& needs, const VolumeRequest& volume, const std::string& namespace_) {
  if (volume.create) needs.push_back({"csi-write-volume", namespace_});
  if (volume.type == "csi") {
    needs.push_back({"csi-mount-volume", namespace_});
    needs.push_back({"plugin:read"});
  } else {
    needs.push_back(
        {volume.read_only ? "host_volume:mount-readonly" : "host_volume:mount-readwrite", "", volume.source});
  }
}

}  // namespace

Needs needs_to_run(const Job& job, const std::string& namespace_) {
  const std::string pool = job.node_pool.value_or("");
  Needs needs{{"node_pool:use", "", pool.empty() ? std::string(default_node_pool) : pool}};
  for (const TaskGroup& group : job.task_groups) {
    for (const auto& [name, volume] : group.volumes) {
      add_volume_needs(needs, volume, namespace_);
    }
    for (const Task& task : group.tasks) {
      if (task.csi_plugin_config) needs.push_back({"csi-register-plugin", namespace_});
    }
  }
  return needs;
}

bool runs_unconfined(const Allocation& alloc, std::string_view task) {
  return std::ranges::any_of(group_of(alloc).tasks, [&](const Task& candidate) {
    return candidate.name == task && std::ranges::count(confining_drivers, candidate.driver) == 0;
  });
}

JobAcl workload_of(const Allocation& alloc, std::string_view task) {
  const std::string parent = alloc.job->parent_id.value_or("");
  return {alloc.namespace_, parent.empty() ? alloc.job_id : parent, alloc.task_group, std::string(task)};
}

bool is_attached_to(const AclPolicy& policy, const JobAcl& workload) {
  if (!policy.job_acl || policy.job_acl->namespace_ != workload.namespace_) return false;
  const auto fits = [&](std::string JobAcl::* part) {
    const std::string& wanted = (*policy.job_acl).*part;
    return wanted.empty() || wanted == workload.*part;
  };
  return fits(&JobAcl::job_id) && fits(&JobAcl::group) && fits(&JobAcl::task);
}

}  // namespace berth::acl
