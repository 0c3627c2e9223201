#include "cli/alloc_checks.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "cli/lookup.hpp"
#include "model/check_result.hpp"

namespace berth::cli {
namespace {

constexpr Duration checks_patience = 8s;

Result<Fetched<CheckResults>> fetch_checks(Session& session, const Allocation& alloc) {
  return session.new_connection(checks_patience)
      .in_namespace(alloc.namespace_)
      .fetch<CheckResults>(Target("/v1/client/allocation") / alloc.id / "checks");
}

std::vector<CheckResult> in_order(const CheckResults& results) {
  std::vector<CheckResult> checks;
  for (const auto& [id, result] : results) {
    checks.push_back(result);
  }
  std::ranges::sort(checks, {},
                    [](const CheckResult& one) { return std::tie(one.service, one.task, one.check); });
  return checks;
}

std::string owner_of(const CheckResult& result) {
  return result.task.empty() ? "(group)" : result.task;
}

Section details_of(const CheckResult& result) {
  Pairs pairs{{"ID", result.id},          {"Name", result.check},      {"Group", result.group},
              {"Task", owner_of(result)}, {"Service", result.service}, {"Status", result.status}};
  if (result.status_code != 0) pairs.emplace_back("StatusCode", std::to_string(result.status_code));
  pairs.insert(pairs.end(), {{"Mode", result.mode},
                             {"Timestamp", format_time(Timestamp(result.timestamp * 1s))},
                             {"Output", single_line(result.output)}});
  return {"", key_values(pairs)};
}

bool has_built_in_checks(const List<Service>& services) {
  return std::ranges::any_of(services, [](const Service& service) {
    return service.provider == "nomad" && !service.checks.empty();
  });
}

Result<int> show_checks(Session& session) {
  const auto alloc = find_allocation(session.api(), session.operand(0));
  if (!alloc) return alloc.error();
  const auto results = fetch_checks(session, alloc->value);
  if (!results) return results.error().within("cannot read the checks");
  if (session.arguments().on("json")) {
    session.output().json(results->json);
    return exit_success;
  }
  Report report{{"", "Status of " + count_of(std::ssize(results->value), "Service Check")}};
  std::ranges::transform(in_order(results->value), std::back_inserter(report), details_of);
  session.output().show(report);
  return exit_success;
}

}  // namespace

Command alloc_checks_command() {
  return with_session(
      show_checks,
      {.name = "alloc checks",
       .operands = "<allocation>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Show the latest results of an allocation's checks",
       .description = "Shows the status and the output of each check of the allocation's built-in services, "
                      "those with provider = \"nomad\". Consul shows the checks of its own.",
       .flags = {verbose_flag, {"json", "", "Print the results as JSON."}, template_flag},
       .examples = {"berth alloc checks 5f3a"}});
}

std::optional<Section> checks_of(Session& session, const Allocation& alloc) {
  const TaskGroup* const group = alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
  if (group == nullptr || alloc.client_status != ClientStatus::running) return std::nullopt;
  if (!has_built_in_checks(group->services) &&
      std::ranges::none_of(group->tasks, has_built_in_checks, &Task::services)) {
    return std::nullopt;
  }
  const auto results = fetch_checks(session, alloc);
  if (!results) session.output().warn("Checks are not shown: " + single_line(results.error().message));
  if (!results || results->value.empty()) return std::nullopt;

  std::vector<Row> rows{{"Service", "Task", "Name", "Mode", "Status"}};
  for (const CheckResult& result : in_order(results->value)) {
    rows.push_back({result.service, owner_of(result), result.check, result.mode, result.status});
  }
  return Section{"Service Checks", table(rows)};
}

}  // namespace berth::cli
