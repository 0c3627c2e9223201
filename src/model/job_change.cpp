#include "model/job_change.hpp"

#include <algorithm>

// A group is reduced to what its running tasks depend on, by blanking what can change under them.
// So a field that is added to the model forces replacement until it is named here.
namespace berth {
namespace {

// Only a service's place in the mesh is built into an allocation.
void keep_mesh_services(List<Service>& services) {
  List<Service> kept;
  for (Service& service : services) {
    if (!service.connect) continue;
    if (service.connect->sidecar_service) service.connect->sidecar_service->tags.clear();
    kept.push_back({.name = std::move(service.name), .connect = std::move(service.connect)});
  }
  services = std::move(kept);
}

void keep_template_rendering(std::optional<RestartPolicy>& policy) {
  policy = RestartPolicy{.render_templates = policy && policy->render_templates.value_or(false)};
}

void sort_ports(List<NetworkResource>& networks) {
  for (NetworkResource& network : networks) {
    std::ranges::sort(network.reserved_ports, {}, &Port::label);
    std::ranges::sort(network.dynamic_ports, {}, &Port::label);
  }
}

void blank_in_place_fields(Task& task) {
  task.constraints.clear();
  task.affinities.clear();
  task.scaling_policies.clear();
  task.actions.clear();
  task.leader = false;
  task.kill_signal.clear();
  task.kill_timeout.reset();
  task.shutdown_delay = 0s;
  task.log_config = LogConfig{.disabled = task.log_config && task.log_config->disabled.value_or(false)};
  keep_template_rendering(task.restart_policy);
  keep_mesh_services(task.services);
  if (task.resources) {
    task.resources->disk_mb.reset();
    task.resources->iops.reset();
    sort_ports(task.resources->networks);
  }
}

void blank_in_place_fields(TaskGroup& group) {
  group.count.reset();
  group.constraints.clear();
  group.affinities.clear();
  group.spreads.clear();
  group.reschedule_policy.reset();
  group.update.reset();
  group.migrate.reset();
  group.scaling.reset();
  group.shutdown_delay.reset();
  group.disconnect.reset();
  group.stop_after_client_disconnect.reset();
  group.max_client_disconnect.reset();
  group.prevent_reschedule_on_lost.reset();
  keep_template_rendering(group.restart_policy);
  keep_mesh_services(group.services);
  for (auto& [name, volume] : group.volumes) {
    volume.create.reset();
  }
  sort_ports(group.networks);
}

TaskGroup running_form(TaskGroup group, const Job& job) {
  for (Task& task : group.tasks) {
    // A task sees one merged map, whichever level a key was written at.
    task.meta.insert(group.meta.begin(), group.meta.end());
    task.meta.insert(job.meta.begin(), job.meta.end());
    blank_in_place_fields(task);
  }
  group.meta.clear();
  blank_in_place_fields(group);
  std::ranges::sort(group.tasks, {}, &Task::name);
  return group;
}

}  // namespace

bool needs_replacement(const Job& before, const Job& after, std::string_view group) {
  const TaskGroup* was = find_group(before, group);
  const TaskGroup* is = find_group(after, group);
  if (was == nullptr || is == nullptr) return true;
  if (before.payload != after.payload) return true;
  return running_form(*was, before) != running_form(*is, after);
}

bool needs_replacement(const Job& before, const Job& after, std::string_view group, std::string_view task) {
  const auto running_task = [&](const Job& job) -> std::optional<Task> {
    const TaskGroup* owner = find_group(job, group);
    if (owner == nullptr || find_task(*owner, task) == nullptr) return std::nullopt;
    return *find_task(running_form(*owner, job), task);
  };
  const std::optional<Task> was = running_task(before);
  return !was || was != running_task(after);
}

}  // namespace berth
