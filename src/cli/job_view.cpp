#include "cli/job_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "cli/deployment_view.hpp"
#include "cli/eval_view.hpp"
#include "cli/launch_view.hpp"
#include "cli/why_view.hpp"

namespace berth::cli {
namespace {

std::string status_text(const std::string& status, bool stopped) {
  return stopped ? status + " (stopped)" : status;
}

std::string submit_date(int64_t nanoseconds) {
  return format_time(Timestamp(Duration(nanoseconds)));
}

Section group_summary(const JobSummary& summary) {
  std::vector<Row> rows = {
      {"Task Group", "Queued", "Starting", "Running", "Failed", "Complete", "Lost", "Unknown"}};
  for (const auto& [name, group] : summary.summary) {
    Row& row = rows.emplace_back(Row{name});
    for (const int count : {group.queued, group.starting, group.running, group.failed, group.complete,
                            group.lost, group.unknown}) {
      row.push_back(std::to_string(count));
    }
  }
  return {"Summary", table(rows)};
}

Section evaluations(std::span<const Evaluation> evals, const View& view) {
  std::vector<Row> rows = {{"ID", "Priority", "Triggered By", "Status", "Placement Failures"}};
  for (const Evaluation& eval : evals) {
    rows.push_back({view.id(eval.id), std::to_string(eval.priority), to_string(eval.triggered_by),
                    to_string(eval.status), placement_verdict(eval)});
  }
  return {"Evaluations", table(rows)};
}

// The latest failure to place, for as long as something still waits.
const Evaluation* standing_failure(const JobActivity& activity) {
  const bool blocked = std::ranges::count(activity.evals, EvalStatus::blocked, &Evaluation::status) > 0;
  const bool queued = std::ranges::any_of(activity.summary.summary,
                                          [](const auto& group) { return group.second.queued > 0; });
  if (!blocked && !queued) return nullptr;
  const Evaluation* latest = nullptr;
  for (const Evaluation& eval : activity.evals) {
    if (eval.failed_tg_allocs.empty()) continue;
    if (latest == nullptr || eval.modify_index > latest->modify_index) latest = &eval;
  }
  return latest;
}

Section future_reschedules(const JobActivity& activity, const View& view) {
  std::vector<Row> rows = {{"Task Group", "Eval ID", "Eval Time"}};
  for (const Evaluation& eval : activity.evals) {
    if (eval.status != EvalStatus::pending || !eval.wait_until) continue;
    const auto failed = std::ranges::find(activity.allocs, eval.id, &AllocationStub::followup_eval_id);
    if (failed == activity.allocs.end() || !failed->next_allocation.empty()) continue;
    rows.push_back({failed->task_group, view.id(eval.id), view.when(*eval.wait_until)});
  }
  return {"Future Rescheduling Attempts", rows.size() > 1 ? table(rows) : ""};
}

Section latest_deployment(const Deployment& deployment, const View& view) {
  return {"Latest Deployment", key_values({{"ID", view.id(deployment.id)},
                                           {"Status", to_string(deployment.status)},
                                           {"Description", deployment.status_description}})};
}

}  // namespace

std::string job_table(std::span<const JobStub> jobs, bool with_namespace) {
  std::vector<Row> rows = {{"ID", "Namespace", "Type", "Priority", "Status", "Submit Date"}};
  for (const JobStub& job : jobs) {
    std::string type = job.type;
    if (job.periodic) type += "/periodic";
    if (job.parameterized_job) type += "/parameterized";
    const bool is_held_back = job.status == "pending" && !job.status_description.empty();
    rows.push_back({job.id, job.namespace_, type, std::to_string(job.priority),
                    is_held_back ? "pending (waiting)" : status_text(job.status, job.stop),
                    submit_date(job.submit_time)});
  }
  if (!with_namespace) std::ranges::for_each(rows, [](Row& row) { row.erase(row.begin() + 1); });
  return table(rows);
}

Section job_facts(const Job& job, const View& view) {
  Pairs facts = {
      {"ID", job.id.value_or("")},
      {"Name", job.name.value_or("")},
      {"Submit Date", submit_date(job.submit_time.value_or(0))},
      {"Type", job.type.value_or("")},
      {"Priority", std::to_string(job.priority.value_or(0))},
      {"Datacenters", join(job.datacenters, ",")},
      {"Namespace", job.namespace_.value_or("")},
      {"Node Pool", job.node_pool.value_or("")},
      {"Status", status_text(job.status.value_or(""), is_stopped(job))},
      {"Periodic", true_or_false(job.periodic.has_value())},
      {"Parameterized", true_or_false(job.parameterized_job && !job.dispatched)},
  };
  std::ranges::move(launch_facts(job, view.now), std::back_inserter(facts));
  return {.body = key_values(facts)};
}

Report job_report(const Job& job, const JobActivity& activity, bool with_evals, const View& view) {
  if (is_template(job)) {
    Report report = children_report(job, activity.summary.children, activity.children);
    report.insert(report.begin(), job_facts(job, view));
    return report;
  }

  Report report = {job_facts(job, view), group_summary(activity.summary)};
  if (with_evals) report.push_back(evaluations(activity.evals, view));
  if (const Evaluation* failure = standing_failure(activity)) {
    report.push_back({"Placement Failure", placement_failures(*failure)});
  }
  if (const std::vector<std::string> waits = volume_waits(activity.allocs, view); !waits.empty()) {
    report.push_back({"Waiting for Volumes", join(waits, "\n")});
  }
  if (activity.stuck) report.push_back({"Why It Is Stuck", explanation_text(*activity.stuck)});
  if (Section later = future_reschedules(activity, view); !later.body.empty())
    report.push_back(std::move(later));
  if (activity.deployment) {
    report.push_back(latest_deployment(*activity.deployment, view));
    report.push_back(deployed_groups(*activity.deployment));
  }
  report.push_back({"Allocations", allocation_table(activity.allocs, view)});
  return report;
}

}  // namespace berth::cli
