#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/job_check.hpp"
#include "cli/launch_view.hpp"
#include "cli/monitor.hpp"

namespace berth::cli {
namespace {

std::string wrapped(const Job& job) {
  return fmt::format(R"({{"Job":{}}})", to_json(job));
}

int print_job(const jobspec::JobFile& file, Output& output) {
  if (!file.job) {
    output.complain(render(file.diagnostics));
    return exit_failure;
  }
  if (!file.diagnostics.empty()) output.warn(render(file.diagnostics));
  output.json(wrapped(*file.job));
  return exit_success;
}

Result<JobRegisterRequest> register_options(const Arguments& arguments) {
  const auto index = arguments.integer("check-index");
  if (!index) return index.error();
  const auto priority = arguments.integer("eval-priority");
  if (!priority) return priority.error();
  return JobRegisterRequest{
      .enforce_index = index->has_value(),
      .job_modify_index = static_cast<uint64_t>(index->value_or(0)),
      .preserve_counts = arguments.on("preserve-counts"),
      .preserve_resources = arguments.on("preserve-resources"),
      .eval_priority = static_cast<int>(std::min<int64_t>(priority->value_or(0), INT32_MAX))};
}

Result<int> run_job(Session& session) {
  Output& output = session.output();
  Result<JobRegisterRequest> request = register_options(session.arguments());
  if (!request) return request.error();
  Result<JobInput> input = read_job_input(session);
  if (!input) return input.error();
  if (session.arguments().on("output")) return print_job(input->file, output);
  const std::optional<CheckedJob> checked = check_job(*std::move(input), output);
  if (!checked) return exit_failure;

  request->job = checked->job;
  request->submission = checked->submission;
  const Api api = api_for_file(session, checked->job);
  const auto reply = decode<JobWriteReply>(api.put(Target("/v1/jobs"), to_json(*request)));
  if (!reply) return reply.error().within("cannot submit the job");
  print_agent_warnings(output, reply->warnings, *checked);

  if (!session.arguments().on("detach") && !reply->eval_id.empty()) {
    return monitor_evaluation(session, api, reply->eval_id, Follow::through_deployment);
  }
  output.say("Job registration successful");
  if (checked->job.periodic) {
    output.say("Approximate next launch time: " + next_launch(checked->job, session.view().now));
  }
  if (!reply->eval_id.empty()) output.say("Evaluation ID: " + reply->eval_id);
  return exit_success;
}

Result<int> validate(Session& session) {
  Output& output = session.output();
  Result<JobInput> input = read_job_input(session);
  if (!input) return input.error();
  const std::optional<CheckedJob> checked = check_job(*std::move(input), output);
  if (!checked) return exit_failure;

  const auto reply = decode<JobValidateReply>(
      api_for_file(session, checked->job).put(Target("/v1/validate/job"), wrapped(checked->job)));
  if (reply) {
    if (!reply->error.empty()) return invalid("{}", reply->error);
    if (!reply->validation_errors.empty()) return invalid("{}", join(reply->validation_errors, "\n"));
    print_agent_warnings(output, reply->warnings, *checked);
  } else if (reply.error().kind == ErrorKind::unavailable) {
    output.say("No agent answered, so the job was checked here alone, without the cluster's own limits.",
               Tone::warning);
  } else if (reply.error().kind == ErrorKind::forbidden) {
    output.say(
        reply.error().message + ". So the job was checked here alone, without the cluster's own limits.",
        Tone::warning);
  } else {
    return reply.error().within("the agent did not validate the job");
  }
  output.say("Job validation successful", Tone::good);
  return exit_success;
}

Command run_command() {
  return with_session(
      run_job,
      {.name = "job run",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Start a job, or update one",
       .description =
           "Checks a job file, submits it, and follows its placement and its deployment to the end. "
           "The file \"-\" is standard input. Ctrl-C stops the watching and not the job.\n"
           "Exits with 0 if all went well, 2 if some allocations could not be placed, and 1 for any "
           "other failure, a failed deployment included.",
       .flags = job_input_flags({
           detach_flag,
           {"output", "", "Print the job as JSON and submit nothing. This only parses, and needs no agent."},
           {"check-index", "index",
            "Submit only if the job's JobModifyIndex is this. 0 means that it must be new."},
           {"preserve-counts", "", "Keep the counts that the job's groups have now."},
           {"preserve-resources", "", "Keep the resources that the job's tasks have now."},
           eval_priority_flag,
           {"policy-override", "", "Has no effect: Berth has no Sentinel policies to override."},
           verbose_flag,
           ui_flag,
       }),
       .examples = {"berth job run web.nomad.hcl", "berth job run -detach -var version=1.4 web.nomad.hcl"}});
}

Command validate_command() {
  return with_session(
      validate,
      {.name = "job validate",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Check a job file",
       .description =
           "Reports every fault in a job file with its line, then asks the agent, if one answers, "
           "whether the cluster would take the job. Nothing is run. The file \"-\" is standard input.",
       .flags = job_input_flags(),
       .examples = {"berth job validate -var-file=prod.vars web.nomad.hcl"}});
}

}  // namespace

std::vector<Command> job_submit_commands() {
  return {run_command(), validate_command()};
}

}  // namespace berth::cli
