#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/show.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

struct Kind {
  std::string_view context;  // As the search API calls it.
  std::string_view noun;
  Result<int> (*show)(Session&, const std::string&);
};

// A job comes first, so it wins over a namespace of the same name.
constexpr std::array<Kind, 7> kinds = {{
    {"jobs", "job", show_job},
    {"allocs", "allocation", show_allocation},
    {"nodes", "node", show_node},
    {"evals", "evaluation", show_evaluation},
    {"deployment", "deployment", show_deployment},
    {"namespaces", "namespace", show_namespace},
    {"volumes", "CSI volume", show_csi_volume},
}};

Result<int> status(Session& session) {
  if (session.arguments().positional().empty()) return list_jobs(session);
  const std::string prefix = session.operand(0);
  if (prefix.empty()) return invalid("the ID is empty");
  auto found =
      decode<SearchReply>(session.api().put(Target("/v1/search"), to_json(SearchRequest{prefix, "all"})));
  if (!found) return found.error();

  std::vector<Row> rows = {{"Kind", "ID"}};
  const Kind* last_kind = nullptr;
  for (const Kind& kind : kinds) {
    for (const std::string& id : found->matches[std::string(kind.context)]) {
      if (id == prefix) return kind.show(session, id);
      if (!id.starts_with(prefix)) continue;
      rows.push_back({std::string(kind.noun), id});
      last_kind = &kind;
    }
  }
  if (last_kind == nullptr)
    return not_found("nothing matches {}{}", quote(prefix), where_searched(session.api()));
  if (rows.size() == 2) return last_kind->show(session, rows.back().back());
  const bool truncated =
      std::ranges::any_of(found->truncations, [](const auto& entry) { return entry.second; });
  return invalid("{} matches several things\n\n{}{}", quote(prefix), table(rows),
                 truncated ? "\nand more" : "");
}

}  // namespace

std::vector<Command> status_commands() {
  return {with_session(
      status,
      {.name = "status",
       .operands = "[id]",
       .max_operands = 1,
       .summary = "Show whatever an ID belongs to",
       .description = "Finds the job, allocation, node, evaluation, deployment, CSI volume or namespace that "
                      "has this ID or prefix, and shows its status. With no ID, lists the jobs.",
       .flags =
           {{"short", "", "Show less of a job, an allocation or a node."}, verbose_flag, json_flag, ui_flag},
       .examples = {"berth status web", "berth status 5f3a"}})};
}

}  // namespace berth::cli
