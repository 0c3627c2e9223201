#include "model/job_plan.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diff_view.hpp"
#include "cli/eval_view.hpp"
#include "cli/job_check.hpp"

namespace berth::cli {
namespace {

constexpr int exit_changes = 1;
constexpr int exit_no_plan = 255;

std::string preemption_table(const List<AllocationStub>& victims, const View& view) {
  std::vector<Row> rows = {{"Alloc ID", "Job ID", "Task Group"}};
  for (const AllocationStub& alloc : victims) {
    rows.push_back({view.id(alloc.id), alloc.job_id, alloc.task_group});
  }
  return table(rows);
}

void show_dry_run(Output& output, const JobPlanReply& plan, const View& view) {
  output.say("Scheduler dry-run:");
  if (plan.failed_tg_allocs.empty()) {
    output.say("- All tasks successfully allocated.", Tone::good);
  } else {
    const std::string failures = placement_failures({.failed_tg_allocs = plan.failed_tg_allocs});
    output.say("- WARNING: Failed to place all allocations.\n  " + replace_all(failures, "\n", "\n  "),
               Tone::warning);
  }
  if (const std::optional<Timestamp> next = plan.next_periodic_launch; next && *next > Timestamp()) {
    output.say(fmt::format("- If submitted now, next periodic launch would be at {} ({}).",
                           format_time(*next), format_relative(*next, view.now)));
  }
  if (!plan.annotations.preempted_allocs.empty()) {
    output.say("");
    output.show({{"Preemptions", preemption_table(plan.annotations.preempted_allocs, view)}});
  }
}

// With the flags that decide which job is read, and where it goes.
std::string submit_command(const Session& session, uint64_t index) {
  const Arguments& arguments = session.arguments();
  std::vector<std::string> words = {"berth", "job", "run", "-check-index", std::to_string(index)};
  for (const char* flag : {"json", "hcl1", "preserve-counts", "preserve-resources"}) {
    if (arguments.on(flag)) words.push_back(fmt::format("-{}", flag));
  }
  for (const char* flag :
       {"namespace", "region", "consul-namespace", "vault-namespace", "hcl2-strict", "var", "var-file"}) {
    for (const std::string& value : arguments.all(flag)) {
      words.push_back(fmt::format("-{}={}", flag, shell_word(value)));
    }
  }
  words.push_back(shell_word(session.operand(0)));
  return join(words, " ");
}

std::string request_body(const Arguments& arguments, const Job& job) {
  JsonWriter out;
  out.begin_object();
  write_json_member(out, "Job", job);
  write_json_member(out, "Diff", arguments.on("diff", true));
  write_json_member(out, "PreserveCounts", arguments.on("preserve-counts"));
  write_json_member(out, "PreserveResources", arguments.on("preserve-resources"));
  out.end_object();
  return out.take();
}

Result<int> plan(Session& session) {
  Output& output = session.output();
  Result<JobInput> input = read_job_input(session);
  if (!input) return input.error();
  const std::optional<CheckedJob> checked = check_job(*std::move(input), output);
  if (!checked) return exit_no_plan;

  const Job& job = checked->job;
  const std::string id = job.id.value_or("").empty() ? job.name.value_or("") : *job.id;
  const auto reply =
      decode<JobPlanReply>(api_for_file(session, job)
                               .put(Target("/v1/job") / id / "plan", request_body(session.arguments(), job)));
  if (!reply) return reply.error().within("cannot plan the job");
  print_agent_warnings(output, reply->warnings, *checked);
  if (reply->diff) {
    show_diff(output, *reply->diff, session.arguments().on("verbose"));
    output.say("");
  }
  show_dry_run(output, *reply, session.view());
  output.say(fmt::format(
      "\nJob Modify Index: {}\nTo submit the job only if nobody has changed it since this plan:\n\n{}",
      reply->job_modify_index, submit_command(session, reply->job_modify_index)));
  const auto changes = [](const auto& group) { return creates_or_destroys(group.second); };
  return std::ranges::any_of(reply->annotations.desired_tg_updates, changes) ? exit_changes : exit_success;
}

}  // namespace

std::vector<Command> job_plan_commands() {
  return {with_session(
      plan,
      {.name = "job plan",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Show what submitting a job would do",
       .description =
           "Shows how a job file differs from the job that is stored, and what the scheduler would do first. "
           "Nothing is changed. The file \"-\" is standard input.\n"
           "Exits with 0 if no allocation would be created or destroyed, 1 if some would, and 255 if no plan "
           "could be made.",
       .flags = job_input_flags({
           {"diff", "", "Show the differences. On unless =false."},
           {"preserve-counts", "", "Plan with the counts that the job's groups have now."},
           {"preserve-resources", "", "Plan with the resources that the job's tasks have now."},
           {"policy-override", "", "Has no effect: Berth has no Sentinel policies to override."},
           {"verbose", "", "Also show the content of groups and tasks that are added or removed."},
       }),
       .examples = {"berth job plan web.nomad.hcl"},
       .exit_on_error = exit_no_plan})};
}

}  // namespace berth::cli
