#include "server/launches/dependency_rules.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "server/bookkeeping.hpp"

namespace berth::server {
namespace {

using store::State;

constexpr std::string_view healthy = "healthy";
constexpr std::string_view complete = "complete";

struct Shortfall {
  std::string_view text;  // Empty for none.
  bool needs_operator = false;
};

Shortfall for_now(std::string_view text) {
  return {text, false};
}

Shortfall for_good(std::string_view text) {
  return {text, true};
}

std::string_view condition_of(const JobDependency& dependency, const Ref<Job>& other) {
  if (!dependency.condition.empty()) return dependency.condition;
  if (!other) return "healthy or complete";
  return runs_to_completion(*other) ? complete : healthy;
}

// Why no amount of running would meet the condition, or "".
std::string_view misfit(const Job& other, std::string_view condition) {
  if (is_template(other)) return "it only launches other jobs";
  if (condition == complete && !runs_to_completion(other)) return "only batch and sysbatch jobs complete";
  return "";
}

bool has_succeeded(const Allocation& alloc) {
  return alloc.client_status == ClientStatus::complete && runs_to_completion(*alloc.job);
}

bool is_serving(const Allocation& alloc) {
  if (has_succeeded(alloc)) return true;
  if (alloc.client_status != ClientStatus::running || health_of(alloc) == false) return false;
  return !alloc.services || std::ranges::all_of(*alloc.services, &ServiceInstance::healthy);
}

// Whether each group has all the allocations of the current version that it should, and all of them good.
bool is_fully(bool (*is_good)(const Allocation&), const State& state, const Job& job) {
  std::map<std::string_view, int> good;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key(job))) {
    if (alloc->desired_status != DesiredStatus::run || !alloc->next_allocation.empty()) continue;
    if (alloc->job_spec_index == job.job_modify_index && is_good(*alloc)) {
      ++good[alloc->task_group];
    } else if (runs_on_every_node(job) &&
               (!has_ended(*alloc) || alloc->job_spec_index == job.job_modify_index)) {
      return false;
    }
  }
  // How many a system job should have depends on the nodes, and the scheduler has placed those.
  const auto is_full = [&](const TaskGroup& group) { return good[*group.name] >= *group.count; };
  return !good.empty() && (runs_on_every_node(job) || std::ranges::all_of(job.task_groups, is_full));
}

Shortfall obstacle_of_idle(const State& state, const Job& job) {
  const auto has_failed = [&](const Ref<Allocation>& alloc) {
    return alloc->job_spec_index == job.job_modify_index && alloc->client_status == ClientStatus::failed;
  };
  const bool failed = std::ranges::any_of(state.allocations_by_job().of(store::job_key(job)), has_failed);
  return for_good(failed ? "it has failed" : "it has nothing left to run");
}

Shortfall obstacle_to_health(const State& state, const Job& job) {
  if (const Ref<Deployment> rollout = state.latest_deployment(job);
      rollout && rollout->job_version == job.version) {
    if (rollout->status == DeploymentStatus::failed) return for_good("its deployment has failed");
    if (is_active(*rollout)) return for_now("its deployment is under way");
  }
  if (is_fully(is_serving, state, job)) return {};
  // A system job is "running" even then.
  const bool is_switched_off =
      std::ranges::all_of(job.task_groups, [](const TaskGroup& group) { return *group.count == 0; });
  if (job.status == job_dead || is_switched_off) return obstacle_of_idle(state, job);
  return for_now("not all of its allocations are running and healthy");
}

Shortfall obstacle_to_completion(const State& state, const Job& job) {
  if (job.status != job_dead) return for_now("it has not finished");
  return is_fully(has_succeeded, state, job) ? Shortfall() : obstacle_of_idle(state, job);
}

Shortfall obstacle_to(std::string_view condition, const State& state, const Ref<Job>& job) {
  if (!job) return for_good("there is no such job");
  if (const std::string_view why = misfit(*job, condition); !why.empty()) return for_good(why);
  if (is_stopped(*job)) return for_good("it is stopped");
  if (const Ref<DependencyWait> wait = state.find<DependencyWait>(store::job_key(*job))) {
    return {"it is itself waiting", std::ranges::any_of(wait->awaited, &AwaitedJob::needs_operator)};
  }
  return condition == complete ? obstacle_to_completion(state, *job) : obstacle_to_health(state, *job);
}

// The shortest way from the job back to itself, with the job at both ends. Empty if there is none.
std::vector<std::string> find_cycle(const State& state, const Job& job) {
  std::map<std::string, std::string> reached_from;
  for (std::deque<const Job*> frontier{&job}; !frontier.empty() && !reached_from.contains(*job.id);
       frontier.pop_front()) {
    for (const JobDependency& dependency : frontier.front()->depends_on) {
      if (!reached_from.emplace(dependency.job_id, *frontier.front()->id).second) continue;
      const Ref<Job> next = state.find<Job>(store::job_key(*job.namespace_, dependency.job_id));
      if (next) frontier.push_back(next.get());
    }
  }
  if (!reached_from.contains(*job.id)) return {};
  std::vector<std::string> cycle{*job.id};
  while (cycle.size() == 1 || cycle.back() != *job.id) {
    cycle.push_back(reached_from.at(cycle.back()));
  }
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace

List<AwaitedJob> judge_dependencies(const State& state, const Job& job) {
  List<AwaitedJob> awaited;
  for (const JobDependency& dependency : job.depends_on) {
    const Ref<Job> other = state.find<Job>(store::job_key(*job.namespace_, dependency.job_id));
    const std::string_view condition = condition_of(dependency, other);
    const auto [text, needs_operator] = obstacle_to(condition, state, other);
    awaited.push_back({dependency.job_id, std::string(condition), std::string(text), needs_operator});
  }
  return awaited;
}

bool all_hold(const List<AwaitedJob>& awaited) {
  return std::ranges::all_of(awaited, [](const AwaitedJob& other) { return other.obstacle.empty(); });
}

std::string describe_wait(const List<AwaitedJob>& awaited) {
  std::vector<std::string> parts;
  for (const AwaitedJob& other : awaited) {
    if (other.obstacle.empty()) continue;
    parts.push_back(
        fmt::format("job {} to be {} ({})", quote(other.job_id), other.condition, other.obstacle));
  }
  return join(parts, " and ");
}

bool is_under_way(const State& state, const std::string& job_key) {
  const Ref<Job> job = state.find<Job>(job_key);
  return job &&
         std::ranges::any_of(state.allocations_by_job().of(job_key), [&](const Ref<Allocation>& alloc) {
           return !is_terminal(*alloc) && alloc->job->create_index == job->create_index;
         });
}

Status check_dependencies(const State& state, const Job& job) {
  if (const std::vector<std::string> cycle = find_cycle(state, job); !cycle.empty()) {
    return invalid("these jobs would wait for each other in a cycle: {}", join(cycle, " -> "));
  }
  for (const JobDependency& dependency : job.depends_on) {
    const Ref<Job> other = state.find<Job>(store::job_key(*job.namespace_, dependency.job_id));
    const std::string_view condition = condition_of(dependency, other);
    if (const std::string_view why = other ? misfit(*other, condition) : ""; !why.empty()) {
      return invalid("depends_on: job {} will never be {}, since {}", quote(dependency.job_id), condition,
                     why);
    }
  }
  return {};
}

void warn_of_unheeded_dependencies(const State& state, const Job& job, JobFindings& findings) {
  const List<AwaitedJob> awaited = judge_dependencies(state, job);
  if (all_hold(awaited) || !is_under_way(state, store::job_key(job))) return;
  findings.push_back({Severity::warning, "depends_on",
                      "the job is running already, so it does not wait for " + describe_wait(awaited)});
}

}  // namespace berth::server
