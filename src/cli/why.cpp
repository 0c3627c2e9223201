#include <vector>

#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/session.hpp"
#include "cli/why_view.hpp"

namespace berth::cli {
namespace {

Result<int> explain_everything(Session& session) {
  if (!session.arguments().text("kind").empty()) return invalid("-kind needs an ID");
  const auto found = session.api().fetch<std::vector<Explanation>>(Target("/v1/why"));
  if (!found) return found.error();
  Report report;
  for (const Explanation& explanation : found->value) {
    report.push_back(explanation_section(explanation));
  }
  if (report.empty()) report.push_back({.body = "Nothing needs attention" + where_searched(session.api())});
  session.arguments().on("json") ? session.output().json(found->json) : session.output().show(report);
  return exit_success;
}

Result<int> explain_subject(Session& session) {
  if (session.arguments().positional().empty()) return explain_everything(session);
  if (session.operand(0).empty()) return invalid("the ID is empty");
  const std::string kind = session.arguments().text("kind");
  const auto found = session.api().fetch<Explanation>(
      (Target("/v1/why") / session.operand(0)).with("kind", kind == "alloc" ? "allocation" : kind));
  if (!found) return found.error();
  session.arguments().on("json") ? session.output().json(found->json)
                                 : session.output().show({explanation_section(found->value)});
  return exit_success;
}

}  // namespace

std::vector<Command> why_commands() {
  return {with_session(
      explain_subject,
      {.name = "why",
       .operands = "[id]",
       .max_operands = 1,
       .summary = "Explain why something is stuck",
       .description =
           "Follows the chain of causes from a job, allocation, volume, plugin, node or deployment to "
           "its root, and says what happens next and what you can do. The ID may be a prefix, or a "
           "node's name. With no ID, explains all that needs attention.",
       .flags = {{"kind", "kind", "What the ID names: job, allocation, volume, plugin, node or deployment."},
                 json_flag},
       .examples = {"berth why", "berth why web", "berth why -kind=volume db", "berth why -json 5f3a"}})};
}

}  // namespace berth::cli
