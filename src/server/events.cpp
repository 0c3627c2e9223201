#include "server/events.hpp"

#include <algorithm>

#include <boost/unordered/unordered_flat_map.hpp>

namespace berth::server {
namespace {

// An object before and after a whole change set.
template <class T>
struct Net {
  const Ref<T>* before;
  const Ref<T>* after;
};

// Nomad names an event after the write that caused it. So what only follows from another change, such
// as a job's status, takes the type of the first of these that its change set has.
constexpr auto causes = std::to_array<std::string_view>(
    {"JobRegistered", "JobDeregistered", "DeploymentPromotion", "DeploymentStatusUpdate", "PlanResult",
     "AllocationUpdateDesiredStatus", "AllocationUpdated", "EvaluationUpdated"});
constexpr std::string_view as_its_cause = "?";
constexpr std::string_view no_event;

std::string_view type_of(const Node* before, const Node* after) {
  if (!after) return "NodeDeregistration";
  if (!before) return "NodeRegistration";
  if (before->status != after->status) return "NodeStreamEvent";
  if (before->events != after->events && !after->events.empty() &&
      after->events.back().subsystem == "Storage")
    return "NodeStreamEvent";
  const bool drain_changed = before->drain_strategy != after->drain_strategy ||
                             before->scheduling_eligibility != after->scheduling_eligibility;
  return drain_changed ? "NodeDrain" : "NodeRegistration";
}

std::string_view type_of(const NodePool* /*before*/, const NodePool* after) {
  return after ? "NodePoolUpserted" : "NodePoolDeleted";
}

std::string_view type_of(const Job* before, const Job* after) {
  if (!after) return "JobDeregistered";
  if (!before) return "JobRegistered";
  if (before->job_modify_index == after->job_modify_index) return as_its_cause;
  return is_stopped(*after) ? "JobDeregistered" : "JobRegistered";
}

std::string_view type_of(const Evaluation* before, const Evaluation* after) {
  if (!after) return no_event;
  return before ? "EvaluationUpdated" : as_its_cause;
}

size_t promoted_groups(const Deployment& deployment) {
  return std::ranges::count_if(deployment.task_groups,
                               [](const auto& group) { return group.second.promoted; });
}

std::string_view type_of(const Deployment* before, const Deployment* after) {
  if (!after) return no_event;
  if (!before) return "PlanResult";
  if (promoted_groups(*before) != promoted_groups(*after)) return "DeploymentPromotion";
  if (before->status == after->status) return as_its_cause;
  const bool by_scheduler =
      after->status == DeploymentStatus::successful || after->status == DeploymentStatus::cancelled;
  return by_scheduler ? "PlanResult" : "DeploymentStatusUpdate";
}

std::string_view type_of(const Allocation* before, const Allocation* after) {
  if (!after) return no_event;
  if (!before || before->desired_status != after->desired_status || before->job != after->job)
    return "PlanResult";
  if (is_canary(*before) && !is_canary(*after)) return "DeploymentPromotion";
  return before->desired_transition != after->desired_transition ? "AllocationUpdateDesiredStatus"
                                                                 : "AllocationUpdated";
}

std::string_view type_of(const ServiceRegistration* /*before*/, const ServiceRegistration* after) {
  return after ? "ServiceRegistration" : "ServiceDeregistration";
}

std::string_view type_of(const HostVolume* /*before*/, const HostVolume* after) {
  return after ? "HostVolumeRegistered" : "HostVolumeDeleted";
}

std::string_view type_of(const CsiVolume* before, const CsiVolume* after) {
  if (before && after && before->modify_index == after->modify_index) return no_event;  // Only resealed.
  return after ? "CSIVolumeRegistered" : "CSIVolumeDeregistered";
}

std::string_view type_of(const CsiPlugin* /*before*/, const CsiPlugin* after) {
  return after ? "CSIPluginUpserted" : "CSIPluginDeleted";
}

template <class T>
std::vector<Net<T>> net_changes(const store::Changes<T>& changes) {
  std::vector<Net<T>> net;
  boost::unordered_flat_map<std::string_view, size_t, store::KeyHash> places(changes.size());
  for (const store::Change<T>& change : changes) {
    const auto [place, is_first] = places.try_emplace(change.key, net.size());
    if (is_first) net.push_back({&change.before, nullptr});
    net[place->second].after = &change.after;
  }
  return net;
}

template <class T>
void add_events(const store::Changes<T>& changes, std::vector<Event>& events) {
  for (const auto& [before, after] : net_changes(changes)) {
    if (!*before && !*after) continue;
    const std::string_view type = type_of(before->get(), after->get());
    if (type != no_event) events.push_back({type, *after ? *after : *before, !*after});
  }
}

void name_after_cause(std::vector<Event>& events) {
  const auto cause = std::ranges::find_if(causes, [&](std::string_view type) {
    return type == causes.back() || std::ranges::find(events, type, &Event::type) != events.end();
  });
  for (Event& event : events) {
    if (event.type == as_its_cause) event.type = *cause;
  }
}

EventKeys keys_for(const Node& node) {
  return {node.id};
}

EventKeys keys_for(const NodePool& pool) {
  return {pool.name};
}

EventKeys keys_for(const Job& job) {
  return {*job.id, *job.namespace_};
}

EventKeys keys_for(const Evaluation& eval) {
  return {eval.id, eval.namespace_, {eval.job_id, eval.deployment_id}};
}

EventKeys keys_for(const Deployment& deployment) {
  return {deployment.id, deployment.namespace_, {deployment.job_id}};
}

EventKeys keys_for(const Allocation& alloc) {
  return {alloc.id, alloc.namespace_, {alloc.job_id, alloc.deployment_id}};
}

EventKeys keys_for(const ServiceRegistration& instance) {
  return {instance.id, instance.namespace_, {instance.job_id, instance.service_name}};
}

EventKeys keys_for(const HostVolume& volume) {
  return {volume.id, volume.namespace_, {volume.id, volume.name, volume.plugin_id}};
}

EventKeys keys_for(const CsiVolume& volume) {
  return {volume.id.text, volume.namespace_, {volume.id.text, volume.name.text, volume.plugin_id}};
}

EventKeys keys_for(const CsiPlugin& plugin) {
  return {plugin.id, "", {plugin.id}};
}

}  // namespace

EventKeys keys_of(const Event& event) {
  return std::visit([](const auto& subject) { return keys_for(*subject); }, event.subject);
}

EventBatch events_of(const store::ChangeSet& changes, const store::Changes<ServiceRegistration>& services) {
  EventBatch batch{changes.index()};
  boost::mp11::mp_for_each<Event::Subject>([&]<class T>(const Ref<T>&) {
    if constexpr (std::is_same_v<T, ServiceRegistration>) {
      add_events(services, batch.events);
    } else {
      add_events(changes.of<T>(), batch.events);
    }
  });
  name_after_cause(batch.events);
  return batch;
}

}  // namespace berth::server
