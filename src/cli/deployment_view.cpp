#include "cli/deployment_view.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berth::cli {
namespace {

std::string progress_line(const std::string& name, const DeploymentState& group) {
  std::string line =
      fmt::format("Group {}: {} of {} placed, {} healthy, {} unhealthy", quote(name), group.placed_allocs,
                  group.desired_total, group.healthy_allocs, group.unhealthy_allocs);
  if (group.desired_canaries > 0) line += group.promoted ? ", canaries promoted" : ", canaries not promoted";
  return line;
}

}  // namespace

std::string deployment_table(std::span<const Deployment> deployments, const View& view) {
  std::vector<Row> rows = {{"ID", "Job ID", "Job Version", "Status", "Description"}};
  for (const Deployment& deployment : deployments) {
    rows.push_back({view.id(deployment.id), deployment.job_id, std::to_string(deployment.job_version),
                    to_string(deployment.status), deployment.status_description});
  }
  return table(rows);
}

Section deployed_groups(const Deployment& deployment) {
  bool reverts = false;
  bool canaries = false;
  bool deadlines = false;
  for (const auto& [name, group] : deployment.task_groups) {
    reverts |= group.auto_revert;
    canaries |= group.desired_canaries > 0;
    deadlines |= group.progress_deadline > 0s;
  }

  std::vector<Pairs> records;
  for (const auto& [name, group] : deployment.task_groups) {
    Pairs& row = records.emplace_back();
    row.emplace_back("Task Group", name);
    if (reverts) row.emplace_back("Auto Revert", true_or_false(group.auto_revert));
    if (canaries)
      row.emplace_back("Promoted", group.desired_canaries > 0 ? true_or_false(group.promoted) : "N/A");
    row.emplace_back("Desired", std::to_string(group.desired_total));
    if (canaries) row.emplace_back("Canaries", std::to_string(group.desired_canaries));
    row.emplace_back("Placed", std::to_string(group.placed_allocs));
    row.emplace_back("Healthy", std::to_string(group.healthy_allocs));
    row.emplace_back("Unhealthy", std::to_string(group.unhealthy_allocs));
    if (deadlines)
      row.emplace_back("Progress Deadline", format_time(group.require_progress_by.value_or(Timestamp{})));
  }
  return {"Deployed", deployment.task_groups.empty() ? "No task groups" : table_of_records(records)};
}

Report deployment_report(const Deployment& deployment, const View& view) {
  const Pairs facts = {
      {"ID", view.id(deployment.id)},
      {"Job ID", deployment.job_id},
      {"Job Version", std::to_string(deployment.job_version)},
      {"Status", to_string(deployment.status)},
      {"Description", deployment.status_description},
  };
  return {{.body = key_values(facts)}, deployed_groups(deployment)};
}

std::vector<std::string> deployment_changes(const Deployment& before, const Deployment& after) {
  std::vector<std::string> lines;
  for (const auto& [name, group] : after.task_groups) {
    const auto earlier = before.task_groups.find(name);
    std::string line = progress_line(name, group);
    if (earlier == before.task_groups.end() || progress_line(name, earlier->second) != line) {
      lines.push_back(std::move(line));
    }
  }
  if (is_active(after) && after.status_description != before.status_description) {
    lines.push_back(single_line(after.status_description));
  }
  return lines;
}

}  // namespace berth::cli
