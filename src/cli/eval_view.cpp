#include "cli/eval_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "model/why_unplaced.hpp"

namespace berth::cli {
namespace {

std::string related_table(std::span<const Evaluation> evals, const View& view) {
  std::vector<Row> rows = {{"ID", "Priority", "Triggered By", "Node ID", "Status", "Description"}};
  for (const Evaluation& eval : evals) {
    rows.push_back({view.id(eval.id), std::to_string(eval.priority), to_string(eval.triggered_by),
                    view.id(eval.node_id), to_string(eval.status), eval.status_description});
  }
  return table(rows);
}

}  // namespace

std::string placement_verdict(const Evaluation& eval) {
  if (eval.status == EvalStatus::blocked) return "N/A - In Progress";
  return true_or_false(!eval.failed_tg_allocs.empty());
}

std::string evaluation_table(std::span<const Evaluation> evals, const View& view) {
  std::vector<Row> rows = {
      {"ID", "Priority", "Triggered By", "Job ID", "Namespace", "Node ID", "Status", "Placement Failures"}};
  for (const Evaluation& eval : evals) {
    rows.push_back({view.id(eval.id), std::to_string(eval.priority), to_string(eval.triggered_by),
                    eval.job_id, eval.namespace_, view.id(eval.node_id), to_string(eval.status),
                    placement_verdict(eval)});
  }
  return table(rows);
}

std::string explain_placement(const PlacementMetrics& metrics) {
  std::vector<std::string> causes = why_unplaced(metrics);
  for (std::string& cause : causes) {
    cause = "  * " + single_line(cause);
  }
  return join(causes, "\n");
}

std::string placement_failures(const Evaluation& eval) {
  std::vector<std::string> groups;
  for (const auto& [group, metrics] : eval.failed_tg_allocs) {
    groups.push_back(fmt::format("Task Group {} (failed to place {}):\n{}", quote(group),
                                 count_of(int64_t{metrics.coalesced_failures} + 1, "allocation"),
                                 explain_placement(metrics)));
  }
  return join(groups, "\n");
}

bool awaits_new_volumes(const Evaluation& eval) {
  const auto names_new_volume = [](const auto& objection) {
    return objection.first.starts_with("CSI volume ") && objection.first.ends_with(" is being created");
  };
  return !eval.failed_tg_allocs.empty() && std::ranges::all_of(eval.failed_tg_allocs, [&](const auto& group) {
    return std::ranges::any_of(group.second.constraint_filtered, names_new_volume);
  });
}

Report evaluation_report(const Evaluation& eval, std::span<const Evaluation> related,
                         std::span<const AllocationStub> placed, const View& view) {
  const std::string status = to_string(eval.status);
  Pairs facts = {
      {"ID", view.id(eval.id)},
      {"Create Time", view.when(eval.create_time)},
      {"Modify Time", view.when(eval.modify_time)},
      {"Status", status},
      {"Status Description", eval.status_description.empty() ? status : eval.status_description},
      {"Type", eval.type},
      {"TriggeredBy", to_string(eval.triggered_by)},
      {"Job ID", eval.job_id},
      {"Namespace", eval.namespace_},
  };
  if (!eval.node_id.empty()) facts.emplace_back("Node ID", view.id(eval.node_id));
  facts.emplace_back("Priority", std::to_string(eval.priority));
  facts.emplace_back("Placement Failures", placement_verdict(eval));
  if (eval.wait_until) facts.emplace_back("Wait Until", format_time(*eval.wait_until));
  facts.emplace_back("Previous Eval", view.id(eval.previous_eval));
  facts.emplace_back("Next Eval", view.id(eval.next_eval));
  facts.emplace_back("Blocked Eval", view.id(eval.blocked_eval));

  Report report = {{.body = key_values(facts)}};
  if (!related.empty()) report.push_back({"Related Evaluations", related_table(related, view)});
  if (!placed.empty()) report.push_back({"Placed Allocations", allocation_table(placed, view)});
  if (!eval.failed_tg_allocs.empty()) report.push_back({"Failed Placements", placement_failures(eval)});
  return report;
}

}  // namespace berth::cli
