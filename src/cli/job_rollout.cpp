#include <optional>
#include <string>
#include <vector>

#include "cli/alloc_view.hpp"
#include "cli/commands.hpp"
#include "cli/deployment_view.hpp"
#include "cli/job_choice.hpp"
#include "cli/listing.hpp"
#include "cli/monitor.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

// Prints a list that lies below the job's path.
template <class T, class ToTable>
Result<int> print_owned(Session& session, const ChosenJob& chosen, std::string_view list,
                        std::string_view if_empty, const ToTable& to_table) {
  const auto reply = chosen.api.get((chosen.path / list).with_flag("all", session.arguments().on("all")));
  if (!reply) return reply.error();
  const Result<std::string> json = newest_first(reply->body);
  if (!json) return json.error();
  const auto items = decode<std::vector<T>>(*json);
  if (!items) return items.error();
  if (session.arguments().on("json")) {
    session.output().json(*json);
  } else {
    session.output().say(items->empty() ? std::string(if_empty) : to_table(*items, session.view()));
  }
  return exit_success;
}

Result<int> allocs(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  return print_owned<AllocationStub>(session, *chosen, "allocations", "No allocations placed",
                                     allocation_table);
}

Result<int> deployments(Session& session) {
  constexpr std::string_view none = "No deployments found";
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  if (!session.arguments().on("latest"))
    return print_owned<Deployment>(session, *chosen, "deployments", none, deployment_table);
  const auto latest = chosen->api.fetch<std::optional<Deployment>>(chosen->path / "deployment");
  if (!latest) return latest.error();
  if (session.arguments().on("json")) {
    session.output().json(latest->json);
  } else if (latest->value) {
    session.output().show(deployment_report(*latest->value, session.view()));
  } else {
    session.output().say(none);
  }
  return exit_success;
}

struct Promotion {
  std::string deployment_id;
  bool all = false;
  StringList groups;
};
BOOST_DESCRIBE_STRUCT(Promotion, (), (deployment_id, all, groups))

Result<int> promote(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const auto latest = decode<std::optional<Deployment>>(chosen->api.get(chosen->path / "deployment"));
  if (!latest) return latest.error();
  if (!*latest) return invalid("job {} has no deployment to promote", quote(chosen->id));
  const std::vector<std::string> groups = session.arguments().all("group");
  const Promotion request{(*latest)->id, groups.empty(), groups};
  const Result<Reply> reply =
      chosen->api.put(Target("/v1/deployment/promote") / request.deployment_id, to_json(request));
  if (request.all || session.arguments().on("detach")) return follow_job_write(session, *chosen, reply);
  // Other groups may go on waiting for their own promotion.
  const auto promoted = decode<JobWriteReply>(reply);
  if (!promoted) return promoted.error();
  return monitor_evaluation(session, chosen->api, promoted->eval_id, Follow::evaluation);
}

Result<int> evaluate(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const std::string body = fmt::format(R"({{"JobID":{},"EvalOptions":{{"ForceReschedule":{}}}}})",
                                       to_json(chosen->id), session.arguments().on("force-reschedule"));
  const auto reply = decode<JobWriteReply>(chosen->api.put(chosen->path / "evaluate", body));
  if (!reply) return reply.error();
  if (!session.arguments().on("detach"))
    return monitor_evaluation(session, chosen->api, reply->eval_id, Follow::evaluation);
  session.output().say("Created eval ID: " + quote(session.view().id(reply->eval_id)));
  return exit_success;
}

Result<int> start(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Job& job = chosen->job;
  if (!is_stopped(job)) return invalid("job {} has not been stopped", quote(chosen->id));
  const auto source = decode<std::optional<JobSubmission>>(chosen->api.get(
      (chosen->path / "submission").with("version", std::to_string(job.version.value_or(0)))));
  if (!source && source.error().kind != ErrorKind::not_found) return source.error();

  JobRegisterRequest request{.job = job,
                             .submission = source ? *source : std::nullopt,
                             .enforce_index = true,
                             .job_modify_index = job.job_modify_index.value_or(0)};
  request.job->stop = false;
  return follow_job_write(session, *chosen, chosen->api.put(Target("/v1/jobs"), to_json(request)));
}

}  // namespace

std::vector<Command> job_rollout_commands() {
  return {
      on_job(allocs, {.name = "job allocs",
                      .summary = "List a job's allocations",
                      .description = "Lists the job's allocations, the newest first.",
                      .flags = {{"all", "", "Include those of earlier jobs that had the same ID."},
                                verbose_flag,
                                json_flag,
                                template_flag},
                      .examples = {"berth job allocs web"}}),
      on_job(deployments, {.name = "job deployments",
                           .summary = "List a job's deployments",
                           .description = "Lists the rollouts of the job's versions, the newest first.",
                           .flags = {{"latest", "", "Show only the newest, in detail."},
                                     {"all", "", "Include those of earlier jobs that had the same ID."},
                                     verbose_flag,
                                     json_flag,
                                     template_flag},
                           .examples = {"berth job deployments -latest web"}}),
      on_job(promote,
             {.name = "job promote",
              .summary = "Accept a job's canaries",
              .description = "Lets the job's latest rollout go on past its canaries, which must be healthy.",
              .flags = {{"group", "name", "Promote only this group. May be repeated."},
                        detach_flag,
                        verbose_flag},
              .examples = {"berth job promote web"}}),
      on_job(evaluate,
             {.name = "job eval",
              .summary = "Have the scheduler look at a job again",
              .description = "Compares the job with its allocations now, without changing the job.",
              .flags = {{"force-reschedule", "",
                         "Replace failed allocations at once, whatever their reschedule policy says."},
                        detach_flag,
                        verbose_flag},
              .examples = {"berth job eval -force-reschedule web"}}),
      on_job(start,
             {.name = "job start",
              .summary = "Run a stopped job again",
              .description = "Submits a stopped job as it was, as a new version, and follows its rollout.",
              .flags = {detach_flag, verbose_flag},
              .examples = {"berth job start web"}}),
  };
}

}  // namespace berth::cli
