#include "client/health.hpp"

#include <algorithm>
#include <vector>

#include "client/check_rules.hpp"
#include "client/service_rules.hpp"
#include "client/task_events.hpp"

namespace berth::client {
namespace {

struct Terms {
  Duration min_healthy_time;
  Duration healthy_deadline;
  bool by_checks;
};

// One thing that must hold for min_healthy_time.
struct Condition {
  std::optional<Timestamp> since;  // Unset if it does not hold.
  const Task* task = nullptr;      // Whom to tell if it is late. Null for all.
  std::string complaint;           // As in "The task had not run".
  std::string output;
};

bool is_one_off(const Task& task) {
  return stage_of(task) != Stage::main && !is_sidecar(task);
}

// Since when the task has been as it should be, or nothing if it is not.
std::optional<Timestamp> sound_since(const Task& task, const TaskRecord& record) {
  if (stage_of(task) == Stage::poststop || (is_one_off(task) && record.step == TaskStep::dead))
    return Timestamp();
  return is_up(record) ? record.shown.started_at : std::nullopt;
}

void add_conditions(std::vector<Condition>& conditions, const Allocation& alloc, const AllocState& state,
                    const DeclaredService& service) {
  const auto add = [&](const std::string& key, const ServiceCheck& check, std::string complaint) {
    const auto found = state.findings.find(key);
    const Finding finding = found != state.findings.end() ? found->second : Finding();
    const bool holds = satisfies_deployment(finding.status, check);
    conditions.push_back({holds ? std::optional(finding.since) : std::nullopt, service.owner,
                          std::move(complaint), finding.output});
  };
  const std::string name = quote(service.spec->name);
  add(service.key, {}, fmt::format("The service {} had not been registered", name));
  const std::vector<std::string> ids = check_ids(alloc, service);
  for (size_t i = 0; i < ids.size(); ++i) {
    const ServiceCheck& check = service.spec->checks[i];
    if (check.on_update == "ignore") continue;
    add(ids[i], check, fmt::format("The check {} of the service {} had not passed", quote(check.name), name));
  }
}

// Causes come before their effects: tasks, then each service and its checks.
std::vector<Condition> conditions_of(const Allocation& alloc, const AllocState& state, const Terms& terms) {
  std::vector<Condition> conditions;
  for (const Task& task : group_of(alloc).tasks) {
    conditions.push_back({sound_since(task, state.tasks.at(task.name)), &task, "The task had not run"});
  }
  if (!terms.by_checks) return conditions;
  for (const DeclaredService& service : services_of(alloc)) {
    if (service.owner == nullptr || !is_one_off(*service.owner))
      add_conditions(conditions, alloc, state, service);
  }
  return conditions;
}

// When all will have held for min_healthy_time, or nothing if one does not hold.
std::optional<Timestamp> healthy_at(const std::vector<Condition>& conditions, Timestamp latest,
                                    const Terms& terms) {
  for (const Condition& condition : conditions) {
    if (!condition.since) return std::nullopt;
    latest = std::max(latest, *condition.since);
  }
  return saturating_add(latest, terms.min_healthy_time);
}

// Each task is told of the first condition that concerns it and is late.
void name_the_late(const TaskGroup& group, AllocState& state, const std::vector<Condition>& conditions,
                   const Terms& terms, Timestamp now) {
  for (const Task& task : group.tasks) {
    const auto late = std::ranges::find_if(conditions, [&](const Condition& condition) {
      const bool concerns_it = condition.task != nullptr ? condition.task == &task : !is_one_off(task);
      return concerns_it &&
             (!condition.since || saturating_add(*condition.since, terms.min_healthy_time) > now);
    });
    if (late == conditions.end()) continue;
    const std::string why =
        fmt::format("{} for min_healthy_time ({}) by healthy_deadline ({}){}{}", late->complaint,
                    format_duration(terms.min_healthy_time), format_duration(terms.healthy_deadline),
                    late->output.empty() ? "" : ": ", late->output);
    add_event(state.tasks.at(task.name).shown, events::unhealthy(why), now);
  }
}

// Nothing if the allocation is not to be judged here.
std::optional<Terms> terms_for(const Allocation& alloc) {
  const auto terms_of = [](const auto& block) {
    return Terms{block.min_healthy_time.value_or(0s), block.healthy_deadline.value_or(Duration::max()),
                 block.health_check == "checks"};
  };
  const TaskGroup& group = group_of(alloc);
  if (alloc.deployment_id.empty())
    return group.migrate ? std::optional(terms_of(*group.migrate)) : std::nullopt;
  if (!group.update || group.update->health_check == "manual") return std::nullopt;
  return terms_of(*group.update);
}

}  // namespace

std::optional<Timestamp> watch_health(const Allocation& alloc, AllocState& state,
                                      const Situation& situation) {
  const Timestamp now = situation.now;
  HealthWatch& watch = state.health;
  const std::optional<Terms> terms = terms_for(alloc);
  if (watch.deployment_id != alloc.deployment_id || (terms && watch.since == Timestamp())) {
    watch = {.deployment_id = alloc.deployment_id, .since = now};
  }
  if (!terms || watch.healthy) return std::nullopt;
  if (std::ranges::any_of(state.tasks, [](const auto& entry) { return entry.second.shown.failed; })) {
    watch.healthy = false;
    return std::nullopt;
  }
  if (state.stop_cause != StopCause::none) return std::nullopt;

  const std::vector<Condition> conditions = conditions_of(alloc, state, *terms);
  const Timestamp deadline = saturating_add(watch.since, terms->healthy_deadline);
  const std::optional<Timestamp> due = healthy_at(conditions, watch.since, *terms);
  const bool is_in_time = due && *due <= deadline;
  // A check may have begun to fail while the agent was down.
  const bool is_sure = is_in_time && !(terms->by_checks && situation.has_stale_findings);
  if (const Timestamp next = is_sure ? *due : deadline; now < next) return next;

  watch.healthy = is_in_time;
  if (!is_in_time) name_the_late(group_of(alloc), state, conditions, *terms, now);
  return std::nullopt;
}

}  // namespace berth::client
