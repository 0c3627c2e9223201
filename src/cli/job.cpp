#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/job_view.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "cli/show.hpp"
#include "cli/why_view.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

Target path_of(const std::string& job_id) {
  return Target("/v1/job") / job_id;
}

Api api_for(const Session& session, const Job& job) {
  return session.api().in_namespace(job.namespace_.value_or(""));
}

Target allocations_of(const Session& session, const std::string& job_id) {
  return (path_of(job_id) / "allocations").with_flag("all", session.arguments().on("all-allocs"));
}

Result<JobActivity> fetch_activity(const Session& session, const Api& api, const std::string& job_id) {
  auto summary = decode<JobSummary>(api.get(path_of(job_id) / "summary"));
  if (!summary) return summary.error();
  auto evals = fetch_newest_first<Evaluation>(api, path_of(job_id) / "evaluations");
  if (!evals) return evals.error();
  auto deployment = decode<std::optional<Deployment>>(api.get(path_of(job_id) / "deployment"));
  if (!deployment) return deployment.error();
  auto allocs = fetch_newest_first<AllocationStub>(api, allocations_of(session, job_id));
  if (!allocs) return allocs.error();
  return JobActivity{*std::move(summary), *std::move(evals), *std::move(deployment), *std::move(allocs)};
}

Result<JobActivity> fetch_children(const Api& api, const std::string& parent_id) {
  auto summary = decode<JobSummary>(api.get(path_of(parent_id) / "summary"));
  if (!summary) return summary.error();
  auto jobs = decode<std::vector<JobStub>>(api.get(Target("/v1/jobs").with("prefix", parent_id + "/")));
  if (!jobs) return jobs.error();
  std::erase_if(*jobs, [&](const JobStub& job) { return job.parent_id != parent_id; });
  return JobActivity{.summary = *std::move(summary), .children = *std::move(jobs)};
}

Result<std::string> activity_json(const Session& session, const Api& api, const std::string& job_id) {
  struct Member {
    std::string_view key;
    Target target;
    Order order;
  };
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, target, order] :
       {Member{"Allocations", allocations_of(session, job_id), Order::newest_first},
        Member{"Evaluations", path_of(job_id) / "evaluations", Order::newest_first},
        Member{"LatestDeployment", path_of(job_id) / "deployment", Order::as_sent},
        Member{"Summary", path_of(job_id) / "summary", Order::as_sent}}) {
    const auto part = api.fetch<RawJson>(target);
    if (!part) return part.error();
    const Result<std::string> json = order == Order::newest_first ? newest_first(part->json) : part->json;
    if (!json) return json.error();
    out.key(key);
    out.raw(trim(*json));
  }
  out.end_object();
  return out.take();
}

Result<int> print_activities(Session& session, std::span<const JobStub> jobs) {
  std::vector<std::string> items;
  for (const JobStub& job : jobs) {
    auto json = activity_json(session, session.api().in_namespace(job.namespace_), job.id);
    if (!json && json.error().kind == ErrorKind::not_found) continue;  // Purged since it was listed.
    if (!json) return json.error();
    items.push_back(*std::move(json));
  }
  session.output().json("[" + join(items, ",") + "]");
  return exit_success;
}

Result<int> job_status(Session& session) {
  if (!session.arguments().positional().empty()) return show_job(session, session.operand(0));
  if (!session.arguments().on("json")) return list_jobs(session);
  const auto jobs = decode<std::vector<JobStub>>(session.api().get(Target("/v1/jobs")));
  if (!jobs) return jobs.error();
  return print_activities(session, *jobs);
}

struct VersionNumber {
  uint64_t version = 0;
};
BOOST_DESCRIBE_STRUCT(VersionNumber, (), (version))

struct VersionList {
  std::vector<RawJson> versions;
};
BOOST_DESCRIBE_STRUCT(VersionList, (), (versions))

Result<std::string> version_json(const Api& api, const std::string& job_id, uint64_t wanted) {
  const auto list = decode<VersionList>(api.get(path_of(job_id) / "versions"));
  if (!list) return list.error();
  std::vector<std::string> kept;
  for (const RawJson& json : list->versions) {
    const auto number = decode<VersionNumber>(json.text);
    if (!number) return number.error();
    if (number->version == wanted) return json.text;
    kept.push_back(std::to_string(number->version));
  }
  return not_found("job {} has no version {}; it has {}", quote(job_id), wanted, join(kept, ", "));
}

Result<int> print_source(Session& session, const Api& api, const std::string& job_id, uint64_t version) {
  const auto submission = decode<std::optional<JobSubmission>>(
      api.get((path_of(job_id) / "submission").with("version", std::to_string(version))));
  if (!submission && submission.error().kind != ErrorKind::not_found) return submission.error();
  if (!submission || !*submission) {
    return not_found("no source is kept for version {} of job {}", version, quote(job_id));
  }
  const JobSubmission& kept = **submission;
  if (session.arguments().on("with-vars")) {
    if (!kept.variables.empty()) session.output().warn(kept.variables);
    for (const auto& [name, value] : kept.variable_flags) {
      session.output().warn(fmt::format("{} = {}", name, to_json(value)));
    }
  }
  // A file or a pipe gets the very bytes that were submitted.
  if (session.console().terminal(Stream::out)) {
    session.output().say(replace_all(kept.source, "\r\n", "\n"));
  } else {
    session.console().write(Stream::out, kept.source);
  }
  return exit_success;
}

Result<int> inspect(Session& session) {
  const Arguments& arguments = session.arguments();
  if (arguments.on("hcl") && arguments.on("json")) return invalid("-hcl and -json cannot be used together");
  if (arguments.on("with-vars") && !arguments.on("hcl")) return invalid("-with-vars needs -hcl");
  const auto version = arguments.integer("version");
  if (!version) return version.error();
  if (arguments.positional().empty()) {
    if (!arguments.on("json")) return invalid("name a job, or use -json to list them all");
    return list_jobs(session);
  }

  const auto job = find_job(session.api(), session.operand(0));
  if (!job) return job.error();
  const Api api = api_for(session, job->value);
  const std::string id = job->value.id.value_or("");
  const uint64_t wanted = *version ? static_cast<uint64_t>(**version) : job->value.version.value_or(0);
  if (arguments.on("hcl")) return print_source(session, api, id, wanted);
  const Result<std::string> json = *version ? version_json(api, id, wanted) : job->json;
  if (!json) return json.error();
  session.output().json(arguments.on("json") ? *json : fmt::format(R"({{"Job":{}}})", trim(*json)));
  return exit_success;
}

Result<bool> confirm_stop(Session& session, const std::string& job_id) {
  session.console().write(Stream::out, single_line(fmt::format("Stop job {}? [y/N] ", quote(job_id))));
  const std::optional<std::string> line = session.console().read_line();
  if (!line) {
    session.output().say("");
    return invalid("job {} was not stopped, since nobody answered; give its whole ID, or -yes",
                   quote(job_id));
  }
  const std::string answer = to_lower(trim(*line));
  if (answer == "y" || answer == "yes") return true;
  if (answer.empty() || answer == "n" || answer == "no") return false;
  return invalid("job {} was not stopped: the answer was neither y nor n", quote(job_id));
}

// The ID of the evaluation, or "" if there is none to follow.
Result<std::string> request_stop(Session& session, const std::string& prefix) {
  const Arguments& arguments = session.arguments();
  const auto job = find_job(session.api(), prefix);
  if (!job) return job.error();
  const std::string id = job->value.id.value_or("");
  if (id != prefix && !arguments.on("yes")) {
    const Result<bool> confirmed = confirm_stop(session, id);
    if (!confirmed) return confirmed.error();
    if (!*confirmed) {
      session.output().say(fmt::format("Job {} was left as it is", quote(id)));
      return "";
    }
  }
  const Target target = path_of(id)
                            .with_flag("purge", arguments.on("purge"))
                            .with_flag("no_shutdown_delay", arguments.on("no-shutdown-delay"))
                            .with("eval_priority", arguments.text("eval-priority"));
  const auto reply = decode<JobWriteReply>(api_for(session, job->value).remove(target));
  if (!reply) return reply.error().within("cannot stop job " + quote(id));
  return reply->eval_id;
}

Result<int> stop(Session& session) {
  if (const auto priority = session.arguments().integer("eval-priority"); !priority) return priority.error();
  int code = exit_success;
  const auto note_failure = [&](const Error& error) {
    session.output().complain(error);
    code = exit_failure;
  };
  // All are asked first, so that no job waits for another's evaluation.
  std::vector<std::string> evals;
  for (const std::string& prefix : session.arguments().positional()) {
    const Result<std::string> eval_id = request_stop(session, prefix);
    eval_id ? evals.push_back(*eval_id) : note_failure(eval_id.error());
  }
  for (const std::string& eval_id : evals) {
    const Result<int> outcome = monitor_unless_detached(session, session.api(), eval_id, Follow::evaluation);
    if (!outcome) note_failure(outcome.error());
    if (outcome && code == exit_success) code = *outcome;
  }
  return code;
}

Command job_status_command() {
  return with_session(
      job_status,
      {.name = "job status",
       .operands = "[job]",
       .max_operands = 1,
       .summary = "List jobs, or show one",
       .description = "Lists the jobs. Given an ID or its prefix, shows that job's counts, what could not "
                      "be placed and why, its latest deployment and its allocations.",
       .flags = {{"short", "", "Show only the job's own facts."},
                 {"evals", "", "List the job's evaluations too."},
                 {"all-allocs", "", "Include allocations of earlier jobs that had the same ID."},
                 verbose_flag,
                 json_flag,
                 template_flag,
                 ui_flag},
       .examples = {"berth job status", "berth job status -namespace='*'", "berth job status web"}});
}

Command inspect_command() {
  return with_session(
      inspect,
      {.name = "job inspect",
       .operands = "[job]",
       .max_operands = 1,
       .summary = "Print a job as it is stored",
       .description = "Prints the job as JSON, defaults included, in a form that \"job run\" accepts.",
       .flags = {{"version", "number", "Print this version and not the latest."},
                 {"hcl", "", "Print the file that was submitted."},
                 {"with-vars", "", "With -hcl, also print its variables, on standard error."},
                 {"json", "", "Leave out the outer \"Job\". With no job named, list them all."},
                 template_flag},
       .examples = {"berth job inspect web", "berth job inspect -hcl -version=2 web"}});
}

Command stop_command() {
  return with_session(
      stop,
      {.name = "job stop",
       .operands = "<job>...",
       .min_operands = 1,
       .max_operands = any_number,
       .summary = "Stop jobs",
       .description = "Tells every allocation of the jobs to stop. Their status and logs stay readable until "
                      "they are garbage collected. A job that is named by a prefix must be confirmed.",
       .flags = {{"purge", "", "Also remove the job and its versions now."},
                 {"yes", "", "Do not ask for confirmation."},
                 detach_flag,
                 no_shutdown_delay_flag,
                 eval_priority_flag,
                 {"global", "", "Has no effect: a job lives in one region."},
                 verbose_flag},
       .examples = {"berth job stop web", "berth job stop -purge -detach web worker"}});
}

}  // namespace

Result<int> list_jobs(Session& session) {
  const bool everywhere = session.api().current_namespace() == all_namespaces;
  const auto to_table = [&](std::span<const JobStub> jobs, const View&) {
    return job_table(jobs, everywhere);
  };
  return print_table<JobStub>(session, Target("/v1/jobs"), Order::as_sent, "No running jobs", to_table);
}

Result<int> show_job(Session& session, const std::string& prefix) {
  const Arguments& arguments = session.arguments();
  const auto found = find_job(session.api(), prefix);
  if (!found) return found.error();
  const Job& job = found->value;
  const Api api = api_for(session, job);
  if (arguments.on("json")) {
    const auto json = activity_json(session, api, job.id.value_or(""));
    if (!json) return json.error();
    session.output().json("[" + *json + "]");
  } else if (arguments.on("short")) {
    session.output().show({job_facts(job, session.view())});
  } else {
    auto activity = is_template(job) ? fetch_children(api, job.id.value_or(""))
                                     : fetch_activity(session, api, job.id.value_or(""));
    if (!activity) return activity.error();
    if (!is_template(job)) activity->stuck = why_job_is_stuck(api, job.id.value_or(""));
    session.output().show(
        job_report(job, *activity, arguments.on("evals") || arguments.on("verbose"), session.view()));
  }
  return exit_success;
}

std::vector<Command> job_commands() {
  return {job_status_command(), inspect_command(), stop_command()};
}

}  // namespace berth::cli
