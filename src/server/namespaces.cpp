#include "server/namespaces.hpp"

#include <algorithm>
#include <cctype>

#include "base/suggest.hpp"
#include "server/bookkeeping.hpp"
#include "server/launches/children.hpp"

namespace berth::server {
namespace {

constexpr size_t max_name_length = 128;
constexpr size_t max_description_length = 256;

Status validate(const Namespace& space) {
  if (Status named = check_namespace_name(space.name); !named) return named;
  if (space.description.size() > max_description_length) {
    return invalid("a namespace's description is limited to {} bytes", max_description_length);
  }
  if (!space.quota.empty()) return invalid("Berth has no quotas, so a namespace cannot name one");
  return {};
}

bool permits(const StringList& enabled, const StringList& disabled, const std::string& name) {
  const auto lists = [&](const StringList& names) { return std::ranges::find(names, name) != names.end(); };
  return !lists(disabled) && (enabled.empty() || lists(enabled));
}

Status check_capabilities(const NamespaceCapabilities& allowed, const TaskGroup& group) {
  for (const NetworkResource& network : group.networks) {
    const std::string mode = network.mode.empty() ? "host" : network.mode;
    if (!permits(allowed.enabled_network_modes, allowed.disabled_network_modes, mode)) {
      return invalid("the network mode {} of group {} is not allowed", quote(mode), quote(*group.name));
    }
  }
  for (const Task& task : group.tasks) {
    if (!permits(allowed.enabled_task_drivers, allowed.disabled_task_drivers, task.driver)) {
      return invalid("the driver {} of task {} is not allowed", quote(task.driver), quote(task.name));
    }
  }
  return {};
}

}  // namespace

Status check_namespace_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  if (!name.empty() && name.size() <= max_name_length && std::ranges::all_of(name, allowed)) return {};
  return invalid("{} cannot name a namespace; use 1 to {} letters, digits and hyphens", quote(name),
                 max_name_length);
}

Status apply_namespace(Edit& edit, Namespace space) {
  if (Status valid = validate(space); !valid) return valid;
  const Ref<Namespace> existing = edit.state().find<Namespace>(space.name);
  space.create_index = existing ? existing->create_index : 0;
  edit.put(std::move(space));
  return {};
}

Status delete_namespace(Edit& edit, const std::string& name) {
  if (name == default_namespace) return invalid("the default namespace cannot be deleted");
  const Ref<Namespace> space = edit.state().find<Namespace>(name);
  if (!space) return not_found("namespace {} not found", quote(name));
  for (const Ref<Job>& job : edit.state().table<Job>().with_prefix(store::job_key(name, ""))) {
    if (job->status != job_dead || !stays_dead(*job)) {
      return make_error(ErrorKind::conflict, "namespace {} still has the {} job {}; stop its jobs first",
                        quote(name), *job->status, quote(*job->id));
    }
  }
  // Purged jobs keep their versions for as long as they have allocations.
  for (const auto& version : edit.state().table<store::JobVersion>().with_prefix(store::job_key(name, ""))) {
    for (const Ref<Allocation>& alloc : edit.state().allocations_by_job().of(store::job_key(*version->job))) {
      if (has_ended(*alloc)) continue;
      return make_error(ErrorKind::conflict, "namespace {} still has allocation {}, which is stopping",
                        quote(name), short_id(alloc->id));
    }
  }
  for (const auto& [id, volume] : edit.state().table<HostVolume>().rows()) {
    if (volume->namespace_ != name) continue;
    return make_error(ErrorKind::conflict,
                      "namespace {} still has the host volume {}; delete its volumes first", quote(name),
                      quote(volume->name));
  }
  if (const auto volumes = edit.state().table<CsiVolume>().with_prefix(store::volume_key(name, {}));
      !volumes.empty()) {
    return make_error(ErrorKind::conflict,
                      "namespace {} still has the CSI volume {}; delete or deregister its volumes first",
                      quote(name), quote(volumes.front()->id.text));
  }
  if (const auto variables = edit.state().table<Variable>().with_prefix(store::variable_key(name, ""));
      !variables.empty()) {
    return make_error(ErrorKind::conflict,
                      "namespace {} still has the variable {}; purge its variables first", quote(name),
                      quote(variables.front()->path));
  }
  edit.erase(space);
  return {};
}

Status namespace_admits(const store::State& state, const Job& job) {
  const std::string& name = *job.namespace_;
  const Ref<Namespace> space = state.find<Namespace>(name);
  if (!space) {
    std::vector<std::string_view> known;
    for (const auto& [key, other] : state.table<Namespace>().rows()) {
      known.push_back(key);
    }
    const std::string hint = did_you_mean(name, known);
    return invalid("namespace {} does not exist; {}", quote(name),
                   hint.empty() ? "create it with `berth namespace apply`" : hint);
  }
  if (!space->capabilities) return {};
  for (const TaskGroup& group : job.task_groups) {
    const Status allowed = check_capabilities(*space->capabilities, group);
    if (!allowed) return allowed.error().within("in namespace " + quote(name));
  }
  return {};
}

}  // namespace berth::server
