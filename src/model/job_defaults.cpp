#include "model/job_defaults.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "model/job_validation.hpp"

namespace berth {
namespace {

constexpr int default_priority = 50;
constexpr int8_t default_weight = 50;

template <class T, class Value>
void default_to(std::optional<T>& field, Value&& fallback) {
  if (!field) field = T(std::forward<Value>(fallback));
}

void default_text(std::string& field, std::string_view fallback) {
  if (field.empty()) field = fallback;
}

void default_text(std::optional<std::string>& field, std::string_view fallback) {
  if (!field || field->empty()) field = fallback;
}

// Takes from `fallback` each optional field that `block` leaves out.
template <Described Block>
void fill_from(Block& block, const Block& fallback) {
  for_each_field<Block>([&](auto field) {
    auto& value = block.*field.pointer;
    if constexpr (requires { value.has_value(); }) {
      if (!value) value = fallback.*field.pointer;
    }
  });
}

template <Described Block>
void inherit(std::optional<Block>& block, const std::optional<Block>& parent) {
  if (!parent) return;
  if (!block) block.emplace();
  fill_from(*block, *parent);
}

// Gives each optional string, number, bool and duration that is still unset its zero.
template <Described Block>
void zero_the_rest(Block& block) {
  for_each_field<Block>([&](auto field) {
    auto& value = block.*field.pointer;
    if constexpr (requires { value.has_value(); }) {
      using Content = std::remove_cvref_t<decltype(*value)>;
      if constexpr (!Described<Content>) default_to(value, Content{});
    }
  });
}

RestartPolicy default_restart(const Job& job) {
  const bool finishes = runs_to_completion(job);
  return {.interval = finishes ? Duration(24h) : Duration(30min),
          .attempts = finishes ? 3 : 2,
          .delay = 15s,
          .mode = "fail",
          .render_templates = false};
}

std::optional<ReschedulePolicy> default_reschedule(const Job& job) {
  if (runs_on_every_node(job)) return std::nullopt;
  if (kind_of(job) == JobKind::batch) {
    return ReschedulePolicy{.attempts = 1, .interval = 24h, .delay = 5s, .delay_function = "constant"};
  }
  return ReschedulePolicy{.delay = 30s, .delay_function = "exponential", .max_delay = 1h, .unlimited = true};
}

UpdateStrategy default_update() {
  return {.stagger = 30s,
          .max_parallel = 1,
          .health_check = "checks",
          .min_healthy_time = 10s,
          .healthy_deadline = 5min,
          .progress_deadline = 10min,
          .canary = 0,
          .auto_revert = false,
          .auto_promote = false};
}

MigrateStrategy default_migrate() {
  return {.max_parallel = 1, .health_check = "checks", .min_healthy_time = 10s, .healthy_deadline = 5min};
}

// What the groups inherit. A job that was read back from the API has zeros in place of the settings
// that went to its groups, and those zeros are not choices.
std::optional<UpdateStrategy> update_for_groups(const Job& job) {
  std::optional<UpdateStrategy> update = job.update;
  if (update && update->health_check == "") {
    const int max_parallel = update->max_parallel.value_or(1);
    if (max_parallel == 0 && runs_to_completion(job)) return std::nullopt;
    for_each_field<UpdateStrategy>([&](auto field) {
      auto& value = (*update).*field.pointer;
      if (value == std::remove_cvref_t<decltype(*value)>{}) value.reset();
    });
    update->max_parallel = max_parallel;
  }
  if (!update && !runs_to_completion(job)) update.emplace();
  if (update) fill_from(*update, default_update());
  return update;
}

UpdateStrategy update_kept_in_job(const std::optional<UpdateStrategy>& inherited) {
  UpdateStrategy kept;
  if (inherited && *inherited->max_parallel > 0) {
    kept.stagger = inherited->stagger;
    kept.max_parallel = inherited->max_parallel;
  }
  zero_the_rest(kept);
  kept.pull_first.reset();
  return kept;
}

template <class Preferences>
void default_weights(Preferences& preferences) {
  for (auto& preference : preferences) {
    default_to(preference.weight, default_weight);
  }
}

void default_networks(List<NetworkResource>& networks) {
  for (NetworkResource& network : networks) {
    for (List<Port>* ports : {&network.reserved_ports, &network.dynamic_ports}) {
      for (Port& port : *ports) {
        default_text(port.host_network, "default");
      }
    }
  }
}

void default_resources(std::optional<Resources>& resources) {
  if (!resources) resources.emplace();
  if (!resources->cores) default_to(resources->cpu, 100);
  default_to(resources->memory_mb, 300);
  zero_the_rest(*resources);
  default_networks(resources->networks);
  for (RequestedDevice& device : resources->devices) {
    default_to(device.count, 1);
    default_weights(device.affinities);
  }
  if (resources->numa) default_text(resources->numa->affinity, "none");
}

void default_logs(std::optional<LogConfig>& logs) {
  inherit(logs, std::optional(LogConfig{.max_files = 10, .max_file_size_mb = 10, .disabled = false}));
  logs->enabled.reset();
}

void default_volume_mounts(List<VolumeMount>& mounts) {
  for (VolumeMount& mount : mounts) {
    default_to(mount.propagation_mode, "private");
    zero_the_rest(mount);
    // As in a job that was stored without the field, which must not differ from itself submitted again.
    if (mount.subdirectory->empty()) mount.subdirectory.reset();
  }
}

void default_artifact(TaskArtifact& artifact) {
  default_text(artifact.getter_mode, "any");
  default_to(artifact.getter_source, "");
  const std::string_view file_name = split(*artifact.getter_source, '/').back();
  default_to(artifact.relative_dest,
             fmt::format("local/{}", artifact.getter_mode == "file" ? file_name : ""));
  zero_the_rest(artifact);
}

void default_template(Template& file) {
  default_to(file.change_mode, "restart");
  file.change_signal = to_upper(file.change_signal.value_or(file.change_mode == "signal" ? "SIGHUP" : ""));
  fill_from(file, {.source_path = "",
                   .dest_path = "",
                   .embedded_tmpl = "",
                   .once = false,
                   .splay = 5s,
                   .perms = "0644",
                   .left_delim = "{{",
                   .right_delim = "}}",
                   .envvars = false,
                   .vault_grace = 0s,
                   .err_missing_key = false});
  if (file.change_script)
    fill_from(*file.change_script, {.command = "", .timeout = 5s, .fail_on_error = false});
}

void default_vault(Vault& vault) {
  default_text(vault.cluster, "default");
  default_to(vault.env, true);
  default_text(vault.change_mode, "restart");
  vault.change_signal = to_upper(vault.change_signal.value_or("SIGHUP"));
  zero_the_rest(vault);
}

void default_identities(Task& task) {
  const auto unnamed = std::ranges::find_if(task.identities, [](const WorkloadIdentity& identity) {
    return identity.name.empty() || identity.name == "default";
  });
  if (!task.identity && unnamed != task.identities.end()) {
    task.identity = std::move(*unnamed);
    task.identities.erase(unnamed);
  }
  if (!task.identity) task.identity.emplace();
  default_text(task.identity->name, "default");
  if (task.identity->audience.empty()) task.identity->audience = {"nomadproject.io"};
}

void default_csi_plugin(TaskCsiPluginConfig& plugin) {
  default_text(plugin.mount_dir, "/csi");
  default_text(plugin.stage_publish_base_dir, "/local/csi");
  if (plugin.health_timeout == 0s) plugin.health_timeout = 30s;
}

void default_connect(Connect& connect) {
  if (connect.sidecar_service && connect.sidecar_service->proxy) {
    SidecarProxy& proxy = *connect.sidecar_service->proxy;
    if (!proxy.expose) proxy.expose = proxy.expose_config;
    proxy.expose_config.reset();
    if (proxy.expose && proxy.expose->paths.empty()) std::swap(proxy.expose->paths, proxy.expose->path);
  }
  if (connect.sidecar_task) {
    default_resources(connect.sidecar_task->resources);
    default_logs(connect.sidecar_task->log_config);
    default_to(connect.sidecar_task->kill_timeout, 5s);
    default_to(connect.sidecar_task->shutdown_delay, 0s);
    default_volume_mounts(connect.sidecar_task->volume_mounts);
  }
  if (connect.gateway && connect.gateway->proxy) default_to(connect.gateway->proxy->connect_timeout, 5s);
  if (connect.gateway && connect.gateway->ingress) {
    for (IngressListener& listener : connect.gateway->ingress->listeners) {
      default_text(listener.protocol, "tcp");
    }
  }
}

// The names that lead to a block. Overlong ones, which validation refuses, are cut so that copying
// them into every service stays cheap.
struct Owner {
  Owner(const Job& of_job, const TaskGroup& of_group, const Task* of_task)
      : job(of_job.name->substr(0, max_job_name_bytes)),
        group(of_group.name->substr(0, max_job_name_bytes)),
        task(of_task != nullptr ? of_task->name.substr(0, max_task_name_bytes) : "group"),
        is_task(of_task != nullptr) {}

  std::string job;
  std::string group;
  std::string task;
  bool is_task;
};

std::string service_name(std::string name, const Owner& owner) {
  const std::string base = fmt::format("{}-{}-{}", owner.job, owner.group, owner.task);
  if (name.empty()) return owner.is_task ? base : fmt::format("{}-{}", owner.job, owner.group);
  // A name that itself holds a placeholder would be expanded again on every pass.
  if (base.find("${") != std::string::npos) return name;
  const auto placeholders = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"${JOB}", owner.job}, {"${TASKGROUP}", owner.group}, {"${TASK}", owner.task}, {"${BASE}", base}});
  for (const auto& [placeholder, value] : placeholders) {
    if (name.size() <= max_job_name_bytes) name = replace_all(name, placeholder, value);
  }
  return name;
}

void default_check(ServiceCheck& check, const Service& service) {
  if (check.name.empty()) {
    check.name = fmt::format("service: \"{}\" check", service.name.substr(0, max_job_name_bytes));
  }
  default_text(check.on_update, std::string_view(service.on_update).substr(0, max_job_name_bytes));
  default_text(check.task_name, std::string_view(service.task_name).substr(0, max_task_name_bytes));
  for (int* count :
       {&check.success_before_passing, &check.failures_before_critical, &check.failures_before_warning}) {
    *count = std::max(*count, 0);
  }
  if (service.check_restart) {
    inherit(check.check_restart, service.check_restart);
    if (check.check_restart->limit <= 0) check.check_restart->limit = service.check_restart->limit;
    if (service.check_restart->ignore_warnings) check.check_restart->ignore_warnings = true;
  }
  if (check.check_restart) default_to(check.check_restart->grace, 1s);
}

void default_services(List<Service>& services, const Owner& owner) {
  for (Service& service : services) {
    service.name = service_name(std::move(service.name), owner);
    default_text(service.address_mode, "auto");
    default_text(service.on_update, "require_healthy");
    default_text(service.provider, "consul");
    default_text(service.cluster, "default");
    if (owner.is_task) default_text(service.task_name, owner.task);
    if (service.connect) default_connect(*service.connect);
    if (service.weights) {
      service.weights->passing = std::max(service.weights->passing, 1);
      service.weights->warning = std::max(service.weights->warning, 1);
    }
    for (ServiceCheck& check : service.checks) {
      default_check(check, service);
    }
    service.check_restart.reset();
  }
}

void default_scaling(ScalingPolicy& policy, int64_t minimum, const Job& job, const Owner& owner) {
  default_to(policy.enabled, true);
  default_to(policy.min, minimum);
  default_text(policy.type, "horizontal");
  policy.target = {{"Namespace", job.namespace_->substr(0, max_job_name_bytes)},
                   {"Job", job.id->substr(0, max_job_name_bytes)},
                   {"Group", owner.group}};
  if (owner.is_task) policy.target["Task"] = owner.task;
}

void default_task(Task& task, const TaskGroup& group, const Job& job) {
  const Owner owner(job, group, &task);
  default_resources(task.resources);
  default_logs(task.log_config);
  default_to(task.kill_timeout, 5s);
  inherit(task.restart_policy, group.restart_policy);
  default_weights(task.affinities);
  default_services(task.services, owner);
  default_volume_mounts(task.volume_mounts);
  default_identities(task);
  std::ranges::for_each(task.artifacts, default_artifact);
  std::ranges::for_each(task.templates, default_template);
  for (ScalingPolicy& policy : task.scaling_policies) {
    default_scaling(policy, 0, job, owner);
  }
  if (task.vault) default_vault(*task.vault);
  if (task.consul) default_text(task.consul->cluster, "default");
  if (task.csi_plugin_config) default_csi_plugin(*task.csi_plugin_config);
}

void default_policies(TaskGroup& group, const Job& job, const std::optional<UpdateStrategy>& update) {
  inherit(group.restart_policy, std::optional(default_restart(job)));

  inherit(group.update, update);
  if (group.update) fill_from(*group.update, default_update());

  inherit(group.reschedule_policy, job.reschedule);
  inherit(group.reschedule_policy, default_reschedule(job));
  if (group.reschedule_policy) zero_the_rest(*group.reschedule_policy);

  inherit(group.migrate, job.migrate);
  if (group.migrate || kind_of(job) == JobKind::service)
    inherit(group.migrate, std::optional(default_migrate()));

  if (group.disconnect) {
    fill_from(*group.disconnect, {.lost_after = 0s, .replace = true, .reconcile = "best_score"});
  }
  default_to(group.prevent_reschedule_on_lost, false);
}

int default_count(const TaskGroup& group) {
  if (!group.scaling || !group.scaling->min) return 1;
  return static_cast<int>(std::clamp<int64_t>(*group.scaling->min, 0, std::numeric_limits<int>::max()));
}

void default_group(TaskGroup& group, const Job& job, const std::optional<UpdateStrategy>& update) {
  default_to(group.name, "");
  default_to(group.count, default_count(group));
  default_policies(group, job, update);
  inherit(group.ephemeral_disk,
          std::optional(EphemeralDisk{.sticky = false, .migrate = false, .size_mb = 300}));
  default_weights(group.affinities);
  default_weights(group.spreads);
  default_networks(group.networks);
  for (auto& [name, volume] : group.volumes) {
    default_text(volume.name, name);
  }
  if (group.consul) {
    default_text(group.consul->namespace_, *job.consul_namespace);
    default_text(group.consul->cluster, "default");
  }

  const Owner owner(job, group, nullptr);
  default_services(group.services, owner);
  if (group.scaling) default_scaling(*group.scaling, *group.count, job, owner);
  for (Task& task : group.tasks) {
    default_task(task, group, job);
  }
}

void default_launch(Job& job) {
  if (job.periodic) {
    default_text(job.periodic->time_zone, "UTC");
    fill_from(*job.periodic, {.enabled = true, .spec = "", .spec_type = "cron", .prohibit_overlap = false});
    job.periodic->specs.written = true;
  }
  if (job.parameterized_job) default_text(job.parameterized_job->payload, "optional");
  if (job.multiregion) {
    inherit(job.multiregion->strategy,
            std::optional(MultiregionStrategy{.max_parallel = 0, .on_failure = ""}));
    for (MultiregionRegion& region : job.multiregion->regions) {
      default_to(region.count, 1);
    }
  }
}

}  // namespace

void apply_defaults(Job& job) {
  default_text(job.id, job.name.value_or(""));
  default_text(job.name, *job.id);
  default_text(job.region, "global");
  default_text(job.namespace_, "default");
  default_text(job.node_pool, "default");
  default_text(job.type, "service");
  if (job.priority.value_or(0) == 0) job.priority = default_priority;
  if (job.datacenters.empty()) job.datacenters = {"*"};
  zero_the_rest(job);
  default_weights(job.affinities);
  default_weights(job.spreads);
  default_launch(job);

  const std::optional<UpdateStrategy> update = update_for_groups(job);
  for (TaskGroup& group : job.task_groups) {
    default_group(group, job, update);
  }
  job.update = update_kept_in_job(update);
  job.reschedule.reset();
  job.migrate.reset();
}

}  // namespace berth
