#include "server/blocked_lines.hpp"

#include "model/references.hpp"

namespace berth::server {
namespace {

// All of a task but what only its client reads. So a new field keeps jobs apart until it is named here.
void blank_client_fields(Task& task) {
  std::set<std::string> variables;
  for (NodeNeed& need : node_needs(task)) {
    variables.insert(std::move(need.variable));
  }
  task.config.text = to_json(join(variables, " "));
  task.name.clear();
  task.env.clear();
  task.meta.clear();
  task.templates.clear();
  task.artifacts.clear();
  task.scaling_policies.clear();
}

std::string demand_of(const Job& job) {
  Job asked{.namespace_ = job.namespace_,
            .type = job.type,
            .priority = job.priority,
            .all_at_once = job.all_at_once,
            .datacenters = job.datacenters,
            .node_pool = job.node_pool,
            .constraints = job.constraints,
            .task_groups = job.task_groups};
  for (TaskGroup& group : asked.task_groups) {
    group.name.reset();
    group.meta.clear();
    group.scaling.reset();  // Each job's policy has an ID of its own.
    for (Task& task : group.tasks) {
      blank_client_fields(task);
    }
  }
  return to_json(asked, JsonStyle::stored);
}

}  // namespace

std::optional<Ticket> BlockedLines::join(const store::State& state, const Evaluation& eval) {
  // What a job has placed or claimed already makes its needs its own.
  const std::string key = store::owner_key(eval);
  const Ref<Job> job = state.find<Job>(key);
  if (!job || kind_of(*job) != JobKind::batch || !state.allocations_by_job().of(key).empty() ||
      !state.claims_by_job().of(key).empty()) {
    return std::nullopt;
  }
  const auto line = lines_.try_emplace(demand_of(*job)).first;
  line_of_.emplace(eval.id, line);
  std::set<Ticket>& tickets = line->second;
  const auto place = tickets.insert(ticket_for(eval)).first;
  if (tickets.size() == 1) return std::nullopt;
  return place == tickets.begin() ? *std::next(place) : *place;
}

std::optional<Ticket> BlockedLines::leave(const Evaluation& eval) {
  const auto entry = line_of_.extract(eval.id);
  if (!entry) return std::nullopt;
  std::set<Ticket>& tickets = entry.mapped()->second;
  const bool was_first = tickets.begin()->id == eval.id;
  tickets.erase(ticket_for(eval));
  if (!tickets.empty()) return was_first ? std::optional(*tickets.begin()) : std::nullopt;
  lines_.erase(entry.mapped());
  return std::nullopt;
}

}  // namespace berth::server
