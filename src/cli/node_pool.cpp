#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/job_view.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "cli/lookup.hpp"
#include "cli/node_pool_file.hpp"
#include "cli/node_pool_view.hpp"
#include "cli/node_view.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view example_hcl = R"(node_pool "example" {
  description = "An example"

  # For people and tools. The scheduler does not read it.
  meta {
    owner = "platform"
  }

  # Overrides the cluster's configuration for the jobs of this pool.
  # scheduler_config {
  #   scheduler_algorithm             = "spread"
  #   memory_oversubscription_enabled = true
  # }
}
)";

constexpr std::string_view example_json = R"({
  "Name": "example",
  "Description": "An example",
  "Meta": {
    "owner": "platform"
  }
}
)";

Target pool_path(const std::string& name) {
  return Target("/v1/node/pool") / name;
}

Result<int> init_pool(Session& session) {
  const std::string format = session.arguments().text("out", "hcl");
  if (format != "hcl" && format != "json") return invalid("-out must be hcl or json, not {}", quote(format));
  const std::string path = session.operand(0).empty() ? "pool.nomad." + format : session.operand(0);
  const Status created = create_local_file(path, format == "hcl" ? example_hcl : example_json);
  if (!created) return created.error();
  if (!session.arguments().on("quiet"))
    session.output().say("Example node pool specification written to " + path);
  return exit_success;
}

Result<int> apply_pool(Session& session) {
  const Result<InputFile> input = read_input(session.operand(0));
  if (!input) return input.error();
  Diagnostics diagnostics;
  const auto pool =
      parse_node_pool_file(input->name, input->bytes, session.arguments().on("json"), diagnostics);
  if (!pool) return invalid("{}", render(diagnostics));
  const auto reply = session.api().put(Target("/v1/node/pools"), to_json(*pool));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully applied node pool {}", quote(pool->name)));
  return exit_success;
}

Result<int> list_pools(Session& session) {
  const auto to_table = [](std::span<const NodePool> pools, const View&) { return node_pool_table(pools); };
  return print_table<NodePool>(session, Target("/v1/node/pools"), Order::as_sent, "No node pools found",
                               to_table);
}

Result<int> pool_info(Session& session) {
  const auto pool = find_node_pool(session.api(), session.operand(0));
  if (!pool) return pool.error();
  session.arguments().on("json") ? session.output().json(pool->json)
                                 : session.output().show(node_pool_report(pool->value));
  return exit_success;
}

Result<int> remove_pool(Session& session) {
  const std::string name = session.operand(0);
  if (name.empty()) return invalid("the node pool's name is empty");
  const auto reply = session.api().remove(pool_path(name));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted node pool {}", quote(name)));
  return exit_success;
}

Result<int> nodes(Session& session) {
  const auto pool = find_node_pool(session.api(), session.operand(0));
  if (!pool) return pool.error();
  const auto to_table = [](std::span<const NodeStub> members, const View& view) {
    return node_table(members, view, {});
  };
  return print_table<NodeStub>(session, pool_path(pool->value.name) / "nodes", Order::as_sent, "No nodes",
                               to_table);
}

Result<int> jobs(Session& session) {
  const auto pool = find_node_pool(session.api(), session.operand(0));
  if (!pool) return pool.error();
  const bool everywhere = session.api().current_namespace() == all_namespaces;
  const auto to_table = [&](std::span<const JobStub> members, const View&) {
    return job_table(members, everywhere);
  };
  return print_table<JobStub>(session, pool_path(pool->value.name) / "jobs", Order::as_sent, "No jobs",
                              to_table);
}

Command on_one(SessionAction handler, Command command) {
  if (command.operands.empty()) command.operands = "<pool>";
  command.min_operands = 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

}  // namespace

std::vector<Command> node_pool_commands() {
  return {
      with_session(init_pool,
                   {.name = "node pool init",
                    .operands = "[file]",
                    .max_operands = 1,
                    .summary = "Write an example node pool file",
                    .description = "Writes to pool.nomad.hcl or pool.nomad.json unless another name is "
                                   "given. An existing file is never replaced.",
                    .flags = {{"out", "format", "hcl, which is the default, or json."},
                              {"quiet", "", "Print nothing."}},
                    .examples = {"berth node pool init"}}),
      on_one(apply_pool,
             {.name = "node pool apply",
              .operands = "<file>",
              .summary = "Create or change a node pool",
              .description = "Replaces the pool with what the file, or \"-\" for standard input, "
                             "says. A node joins a pool by the node_pool in its client block.",
              .flags = {{"json", "", "The file is JSON, such as \"node pool info -json\" prints."}},
              .examples = {"berth node pool apply pool.nomad.hcl"}}),
      with_session(
          list_pools,
          {.name = "node pool list",
           .summary = "List node pools",
           .description = "A job runs only on the nodes of its node_pool. The pool \"all\" has every node.",
           .flags = {filter_flag, per_page_flag, page_token_flag, json_flag, template_flag},
           .examples = {"berth node pool list"}}),
      on_one(pool_info, {.name = "node pool info",
                         .summary = "Show a node pool",
                         .description = "Shows a pool's description, metadata and scheduler configuration.",
                         .flags = {json_flag, template_flag},
                         .examples = {"berth node pool info gpu"}}),
      on_one(remove_pool, {.name = "node pool delete",
                           .summary = "Delete a node pool",
                           .description = "Deletes a pool that has no nodes, and no jobs but dead ones. It "
                                          "takes the whole name, not a prefix.",
                           .examples = {"berth node pool delete gpu"}}),
      on_one(nodes,
             {.name = "node pool nodes",
              .summary = "List a pool's nodes",
              .description = "Lists the nodes that are in the pool, whatever their status.",
              .flags = {filter_flag, per_page_flag, page_token_flag, verbose_flag, json_flag, template_flag},
              .examples = {"berth node pool nodes gpu"}}),
      on_one(jobs, {.name = "node pool jobs",
                    .summary = "List a pool's jobs",
                    .description = "Lists the namespace's jobs that name the pool.",
                    .flags = {filter_flag, per_page_flag, page_token_flag, json_flag, template_flag},
                    .examples = {"berth node pool jobs -namespace '*' gpu"}}),
  };
}

}  // namespace berth::cli
