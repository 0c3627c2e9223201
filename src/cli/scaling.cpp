#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "model/scaling_requests.hpp"

namespace berth::cli {
namespace {

Result<std::string> group_to_scale(const Session& session, const ChosenJob& chosen) {
  if (session.arguments().positional().size() == 3) return session.operand(1);
  const List<TaskGroup>& groups = chosen.job.task_groups;
  if (groups.size() == 1) return groups.front().name.value_or("");
  std::vector<std::string> names;
  for (const TaskGroup& group : groups) {
    names.push_back(quote(group.name.value_or("")));
  }
  return invalid("name one of the groups of job {} before the count: {}", quote(chosen.id),
                 join(names, ", "));
}

Result<int> scale(Session& session) {
  const std::string& written = session.arguments().positional().back();
  const std::optional<int64_t> count = parse_integer(written);
  if (!count || *count < 0)
    return invalid("the count must be a whole number from 0 up, not {}", quote(written));
  const auto index = session.arguments().integer("check-index");
  if (!index) return index.error();
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Result<std::string> group = group_to_scale(session, *chosen);
  if (!group) return group.error();

  const ScalingRequest request{.count = count,
                               .target = {{"Job", chosen->id}, {"Group", *group}},
                               .message = "submitted with `berth job scale`",
                               .job_modify_index = static_cast<uint64_t>(index->value_or(0))};
  return follow_job_write(session, *chosen, chosen->api.put(chosen->path / "scale", to_json(request)));
}

std::string event_table(const JobScaleStatus& status, const View& view) {
  std::vector<std::pair<const ScalingEvent*, std::string>> events;
  for (const auto& [name, group] : status.task_groups) {
    for (const ScalingEvent& event : group.events) {
      events.emplace_back(&event, name);
    }
  }
  std::ranges::sort(events, std::greater(), [](const auto& event) { return event.first->create_index; });
  std::vector<Pairs> records;
  for (const auto& [event, group] : events) {
    Pairs& record = records.emplace_back(Pairs{{"Task Group", group},
                                               {"Count", event->count ? std::to_string(*event->count) : ""},
                                               {"PrevCount", std::to_string(event->previous_count)}});
    if (view.verbose) {
      record.insert(record.end(), {{"Error", true_or_false(event->error)},
                                   {"Message", event->message},
                                   {"Eval ID", event->eval_id.value_or("")}});
    }
    record.emplace_back("Date", format_time(event->time));
  }
  return records.empty() ? "No events found" : table_of_records(records);
}

Result<int> scaling_events(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const auto status = decode<JobScaleStatus>(chosen->api.get(chosen->path / "scale"));
  if (!status) return status.error();
  session.output().say(event_table(*status, session.view()));
  return exit_success;
}

std::string describe_target(const StringMap& target) {
  std::vector<std::string> parts;
  for (const char* key : {"Namespace", "Job", "Group", "Task"}) {
    if (const auto found = target.find(key); found != target.end())
      parts.push_back(fmt::format("{}:{}", key, found->second));
  }
  return join(parts, ",");
}

std::string policy_table(std::span<const ScalingPolicyStub> policies, const View& view) {
  std::vector<Row> rows = {{"ID", "Enabled", "Type", "Target"}};
  for (const ScalingPolicyStub& policy : policies) {
    rows.push_back(
        {view.id(policy.id), true_or_false(policy.enabled), policy.type, describe_target(policy.target)});
  }
  return table(rows);
}

Result<int> list_policies(Session& session) {
  const Arguments& arguments = session.arguments();
  const Target list =
      Target("/v1/scaling/policies").with("job", arguments.text("job")).with("type", arguments.text("type"));
  return print_table<ScalingPolicyStub>(session, list, Order::as_sent, "No policies found", policy_table);
}

Result<Fetched<ScalingPolicy>> find_policy(const Api& api, const std::string& prefix) {
  if (prefix.empty()) return invalid("the scaling policy's ID is empty");
  const auto matches =
      decode<std::vector<ScalingPolicyStub>>(api.get(Target("/v1/scaling/policies").with("prefix", prefix)));
  if (!matches) return matches.error();
  if (matches->empty())
    return not_found("no scaling policy matches {}{}", quote(prefix), where_searched(api));
  if (matches->size() > 1) {
    return invalid("{} matches several scaling policies\n\n{}", quote(prefix),
                   policy_table(*matches, {.verbose = true}));
  }
  return api.fetch<ScalingPolicy>(Target("/v1/scaling/policy") / matches->front().id);
}

Result<int> policy_info(Session& session) {
  if (session.arguments().positional().empty()) {
    if (!session.arguments().on("json")) return invalid("name a policy, or use -json to list them all");
    return list_policies(session);
  }
  const auto found = find_policy(session.api(), session.operand(0));
  if (!found) return found.error();
  const ScalingPolicy& policy = found->value;
  if (session.arguments().on("json")) {
    session.output().json(found->json);
    return exit_success;
  }
  session.output().show(
      {{.body = key_values({{"ID", session.view().id(policy.id)},
                            {"Enabled", true_or_false(policy.enabled.value_or(true))},
                            {"Target", describe_target(policy.target)},
                            {"Min", std::to_string(policy.min.value_or(0))},
                            {"Max", std::to_string(policy.max.value_or(0))}})},
       {"Policy:", policy.policy.text.empty() ? "<empty>" : indent_json(policy.policy.text)}});
  return exit_success;
}

Command scale_command() {
  return on_job(
      scale, {.name = "job scale",
              .operands = "<job> [group] <count>",
              .min_operands = 2,
              .max_operands = 3,
              .summary = "Change a group's count",
              .description =
                  "Makes a new version of the job with this count, and follows its rollout. The count must "
                  "be within the group's scaling block, and no deployment may be under way. A job's only "
                  "group need not be named.",
              .flags = {{"check-index", "index",
                         "Scale only if the job's JobModifyIndex is this. 0 does not check."},
                        detach_flag,
                        verbose_flag},
              .examples = {"berth job scale web 5", "berth job scale shop worker 0"}});
}

}  // namespace

std::vector<Command> scaling_commands() {
  return {
      scale_command(),
      on_job(scaling_events,
             {.name = "job scaling-events",
              .summary = "List how a job has been scaled",
              .description = "Lists the latest 20 scaling events of each group, the newest first.",
              .flags = {verbose_flag},
              .examples = {"berth job scaling-events -verbose web"}}),
      with_session(list_policies,
                   {.name = "scaling policy list",
                    .summary = "List the jobs' scaling policies",
                    .description = "Lists the scaling blocks of all jobs, as an autoscaler sees them.",
                    .flags = {{"job", "id", "List only this job's."},
                              {"type", "name", "List only those of this type, such as horizontal."},
                              verbose_flag,
                              json_flag,
                              template_flag},
                    .examples = {"berth scaling policy list -job=web"}}),
      with_session(policy_info,
                   {.name = "scaling policy info",
                    .operands = "[policy]",
                    .max_operands = 1,
                    .summary = "Show a scaling policy",
                    .description = "Shows the policy's limits, and its settings for an autoscaler.",
                    .flags = {verbose_flag, json_flag, template_flag},
                    .examples = {"berth scaling policy info 31a5"}}),
  };
}

}  // namespace berth::cli
