#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/eval_view.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "cli/show.hpp"

namespace berth::cli {
namespace {

// What an evaluation gains when it is read with "related".
struct Relations {
  std::vector<Evaluation> related_evals;
};
BOOST_DESCRIBE_STRUCT(Relations, (), (related_evals))

Result<int> list_evaluations(Session& session) {
  const std::string wanted = session.arguments().text("status");
  if (!wanted.empty() && !parse_enum<EvalStatus>(wanted)) {
    return invalid("-status must be pending, blocked, complete, failed or canceled, not {}", quote(wanted));
  }
  const Target target =
      Target("/v1/evaluations").with("job", session.arguments().text("job")).with("status", wanted);
  return print_table<Evaluation>(session, target, Order::newest_first, "No evals found", evaluation_table);
}

Result<int> eval_status(Session& session) {
  if (!session.arguments().on("monitor")) return show_evaluation(session, session.operand(0));
  if (session.arguments().on("json")) return invalid("-monitor and -json cannot be used together");
  const auto eval = find_evaluation(session.api(), session.operand(0));
  if (!eval) return eval.error();
  return monitor_evaluation(session, session.api(), eval->value.id, Follow::through_deployment);
}

Command list_command() {
  return with_session(
      list_evaluations,
      {.name = "eval list",
       .summary = "List evaluations",
       .description = "An evaluation is one pass of the scheduler over one job. The newest are listed first.",
       .flags = {{"job", "id", "List only this job's."},
                 {"status", "status", "List only pending, blocked, complete, failed or canceled ones."},
                 filter_flag,
                 per_page_flag,
                 page_token_flag,
                 verbose_flag,
                 json_flag,
                 template_flag,
                 ui_flag},
       .examples = {"berth eval list -status=blocked", "berth eval list -job=web"}});
}

Command eval_status_command() {
  return with_session(
      eval_status,
      {.name = "eval status",
       .operands = "<evaluation>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Show an evaluation",
       .description = "Shows what an evaluation placed, and why it could not place the rest.",
       .flags = {{"monitor", "",
                  "Follow it and its deployment to the end, with the exit codes of \"job run\"."},
                 verbose_flag,
                 json_flag,
                 template_flag,
                 ui_flag},
       .examples = {"berth eval status 9b13", "berth eval status -monitor 9b13"}});
}

}  // namespace

Result<int> show_evaluation(Session& session, const std::string& prefix) {
  const auto eval = find_evaluation(session.api(), prefix);
  if (!eval) return eval.error();
  if (session.arguments().on("json")) {
    session.output().json(eval->json);
    return exit_success;
  }
  const Api api = session.api().in_namespace(eval->value.namespace_);
  const Target path = Target("/v1/evaluation") / eval->value.id;
  const auto relations = decode<Relations>(api.get(path.with_flag("related", true)));
  if (!relations) return relations.error();
  const auto placed = fetch_newest_first<AllocationStub>(api, path / "allocations");
  if (!placed) return placed.error();
  session.output().show(evaluation_report(eval->value, relations->related_evals, *placed, session.view()));
  return exit_success;
}

std::vector<Command> eval_commands() {
  return {list_command(), eval_status_command()};
}

}  // namespace berth::cli
