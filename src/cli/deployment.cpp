#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/deployment_view.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "cli/show.hpp"

namespace berth::cli {
namespace {

// The members that promote, fail and pause read, in one body.
struct Change {
  std::string deployment_id;
  bool all = false;
  StringList groups;
  bool pause = false;
};
BOOST_DESCRIBE_STRUCT(Change, (), (deployment_id, all, groups, pause))

struct ChangeReply {
  std::string eval_id;
  std::optional<uint64_t> reverted_job_version;
};
BOOST_DESCRIBE_STRUCT(ChangeReply, (), (eval_id, reverted_job_version))

// Changes the deployment that the operand names, and says that it is now `outcome`.
Result<ChangeReply> change(Session& session, std::string_view route, Change request,
                           std::string_view outcome) {
  const auto found = find_deployment(session.api(), session.operand(0));
  if (!found) return found.error();
  request.deployment_id = found->value.id;
  const Api api = session.api().in_namespace(found->value.namespace_);
  auto reply = decode<ChangeReply>(
      api.put(Target("/v1/deployment") / route / request.deployment_id, to_json(request)));
  if (!reply) return reply;
  std::string said = fmt::format("Deployment {} {}", quote(request.deployment_id), outcome);
  if (reply->reverted_job_version)
    said += fmt::format("; reverting to job version {}", *reply->reverted_job_version);
  session.output().say(said);
  return reply;
}

Result<int> follow(Session& session, const Result<ChangeReply>& reply, Follow how_far) {
  if (!reply) return reply.error();
  if (reply->eval_id.empty()) return exit_success;
  if (!session.arguments().on("detach"))
    return monitor_evaluation(session, session.api(), reply->eval_id, how_far);
  session.output().say("Evaluation ID: " + reply->eval_id);
  return exit_success;
}

Result<int> list_deployments(Session& session) {
  return print_table<Deployment>(session, Target("/v1/deployments"), Order::newest_first,
                                 "No deployments found", deployment_table);
}

Result<int> deployment_status(Session& session) {
  const Arguments& arguments = session.arguments();
  if (arguments.positional().empty()) {
    if (arguments.on("monitor")) return invalid("-monitor needs a deployment's ID");
    return list_deployments(session);
  }
  if (!arguments.on("monitor")) return show_deployment(session, session.operand(0));
  if (arguments.on("json")) return invalid("-monitor and -json cannot be used together");
  const auto found = find_deployment(session.api(), session.operand(0));
  if (!found) return found.error();
  return monitor_deployment(session, session.api().in_namespace(found->value.namespace_), found->value.id);
}

Result<int> promote_deployment(Session& session) {
  const std::vector<std::string> groups = session.arguments().all("group");
  const auto reply = change(session, "promote", {.all = groups.empty(), .groups = groups}, "promoted");
  // Other groups may go on waiting for their own promotion.
  return follow(session, reply, groups.empty() ? Follow::through_deployment : Follow::evaluation);
}

Result<int> fail(Session& session) {
  const auto reply = change(session, "fail", {}, "failed");
  return follow(session, reply,
                reply && reply->reverted_job_version ? Follow::through_deployment : Follow::evaluation);
}

Result<int> pause_deployment(Session& session) {
  const auto reply = change(session, "pause", {.pause = true}, "paused");
  if (!reply) return reply.error();
  return exit_success;
}

Result<int> resume(Session& session) {
  return follow(session, change(session, "pause", {.pause = false}, "resumed"), Follow::through_deployment);
}

Command on_one_deployment(SessionAction handler, Command command) {
  command.operands = "<deployment>";
  command.min_operands = 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

Command deployment_list_command() {
  return with_session(
      list_deployments,
      {.name = "deployment list",
       .summary = "List deployments",
       .description = "A deployment is the rollout of one version of a job. The newest are listed first.",
       .flags = {filter_flag, per_page_flag, page_token_flag, verbose_flag, json_flag, template_flag},
       .examples = {"berth deployment list -filter 'Status == \"running\"'"}});
}

Command deployment_status_command() {
  return with_session(
      deployment_status,
      {.name = "deployment status",
       .operands = "[deployment]",
       .max_operands = 1,
       .summary = "Show a deployment",
       .description =
           "Shows how many allocations of each group a deployment has placed, and how many are healthy.",
       .flags = {{"monitor", "",
                  "Follow it to its end, and any rollback too. Exits with 0 only if it succeeds."},
                 {"wait", "duration", "Has no effect: -monitor hears of each change at once."},
                 verbose_flag,
                 json_flag,
                 template_flag,
                 ui_flag},
       .examples = {"berth deployment status -monitor 065e"}});
}

}  // namespace

Result<int> show_deployment(Session& session, const std::string& prefix) {
  const auto deployment = find_deployment(session.api(), prefix);
  if (!deployment) return deployment.error();
  if (session.arguments().on("json")) {
    session.output().json(deployment->json);
  } else {
    session.output().show(deployment_report(deployment->value, session.view()));
  }
  return exit_success;
}

std::vector<Command> deployment_commands() {
  return {
      deployment_list_command(),
      deployment_status_command(),
      on_one_deployment(promote_deployment,
                        {.name = "deployment promote",
                         .summary = "Accept a deployment's canaries",
                         .description = "Lets the rollout go on past its canaries, which must be healthy.",
                         .flags = {{"group", "name", "Promote only this group. May be repeated."},
                                   detach_flag,
                                   verbose_flag},
                         .examples = {"berth deployment promote 065e"}}),
      on_one_deployment(
          fail, {.name = "deployment fail",
                 .summary = "Give up a deployment",
                 .description = "Ends the rollout. A job with auto_revert goes back to its last stable "
                                "version.",
                 .flags = {detach_flag, verbose_flag},
                 .examples = {"berth deployment fail 065e"}}),
      on_one_deployment(pause_deployment,
                        {.name = "deployment pause",
                         .summary = "Hold a deployment where it is",
                         .description = "No more allocations are replaced until it is resumed.",
                         .flags = {verbose_flag},
                         .examples = {"berth deployment pause 065e"}}),
      on_one_deployment(resume, {.name = "deployment resume",
                                 .summary = "Go on with a paused deployment",
                                 .description = "Lets the rollout go on, and follows it.",
                                 .flags = {detach_flag, verbose_flag},
                                 .examples = {"berth deployment resume 065e"}}),
  };
}

}  // namespace berth::cli
