#include <filesystem>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "cli/lookup.hpp"
#include "cli/namespace_file.hpp"
#include "cli/namespace_view.hpp"
#include "cli/show.hpp"

namespace berth::cli {
namespace {

Target namespace_path(const std::string& name) {
  return Target("/v1/namespace") / name;
}

// No namespace has a dot or a slash in its name, so a mistyped path is reported as a path.
bool could_be_a_name(const std::string& operand) {
  return operand != "-" && operand.find_first_of("./") == std::string::npos;
}

// A script or a note that happens to share the namespace's name is not its specification.
bool holds_a_specification(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status file = fs::status(path, ignored);
  const fs::perms executable = fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
  if (!fs::is_regular_file(file) || (file.permissions() & executable) != fs::perms::none) return false;
  const Result<InputFile> input = read_input(path);
  return input && resembles_namespace_file(input->bytes);
}

bool names_a_file(const Session& session) {
  const std::string operand = session.operand(0);
  if (session.arguments().on("json") || !could_be_a_name(operand)) return true;
  return !session.arguments().given("description") && holds_a_specification(operand);
}

Result<Namespace> from_file(const Session& session) {
  const Result<InputFile> input = read_input(session.operand(0));
  if (!input) return input.error();
  Diagnostics diagnostics;
  auto space = parse_namespace_file(input->name, input->bytes, session.arguments().on("json"), diagnostics);
  if (space) return *std::move(space);
  const bool maybe_mistaken = could_be_a_name(session.operand(0)) && !session.arguments().on("json");
  return invalid(
      "{}{}", render(diagnostics),
      maybe_mistaken ? "A file has this name. To use it as a namespace's name, add -description." : "");
}

Result<Namespace> existing_or_new(const Api& api, const std::string& name) {
  if (name.empty()) return invalid("the namespace's name is empty");
  Result<Namespace> space = decode<Namespace>(api.get(namespace_path(name)));
  if (!space && space.error().kind == ErrorKind::not_found) return Namespace{.name = name};
  return space;
}

Result<int> apply_namespace(Session& session) {
  const Arguments& arguments = session.arguments();
  Result<Namespace> space =
      names_a_file(session) ? from_file(session) : existing_or_new(session.api(), session.operand(0));
  if (!space) return space.error();
  space->description = arguments.text("description", space->description);
  space->quota = arguments.text("quota", space->quota);
  const auto reply = session.api().put(namespace_path(space->name), to_json(*space));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully applied namespace {}", quote(space->name)));
  return exit_success;
}

Result<int> list_namespaces(Session& session) {
  const auto to_table = [](std::span<const Namespace> spaces, const View&) {
    return namespace_table(spaces);
  };
  return print_table<Namespace>(session, Target("/v1/namespaces"), Order::as_sent, "No namespaces found",
                                to_table);
}

Result<int> namespace_status(Session& session) {
  return show_namespace(session, session.operand(0));
}

Result<int> inspect_namespace(Session& session) {
  const auto space = find_namespace(session.api(), session.operand(0));
  if (!space) return space.error();
  session.output().json(space->json);
  return exit_success;
}

Result<int> remove_namespace(Session& session) {
  const std::string name = session.operand(0);
  if (name.empty()) return invalid("the namespace's name is empty");
  const auto reply = session.api().remove(namespace_path(name));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted namespace {}", quote(name)));
  return exit_success;
}

Command on_one_namespace(SessionAction handler, Command command) {
  if (command.operands.empty()) command.operands = "<namespace>";
  command.min_operands = 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

Command apply_command() {
  return on_one_namespace(
      apply_namespace,
      {.name = "namespace apply",
       .operands = "<name or file>",
       .summary = "Create or change a namespace",
       .description =
           "Given a name, creates that namespace or changes what the flags set. Given a file, or \"-\" for "
           "standard input, replaces the namespace with what the file says: name, description, "
           "capabilities and meta.",
       .flags = {{"description", "text", "What the namespace is for."},
                 {"json", "", "The argument is a JSON file, such as \"namespace inspect\" prints."},
                 {.name = "quota", .value = "name", .refusal = "Berth has no quotas"}},
       .examples = {"berth namespace apply -description 'For trying things' dev",
                    "berth namespace apply dev.hcl"}});
}

}  // namespace

Result<int> show_namespace(Session& session, const std::string& prefix) {
  const auto space = find_namespace(session.api(), prefix);
  if (!space) return space.error();
  if (session.arguments().on("json")) {
    session.output().json(space->json);
  } else {
    session.output().show(namespace_report(space->value));
  }
  return exit_success;
}

std::vector<Command> namespace_commands() {
  return {
      apply_command(),
      with_session(list_namespaces,
                   {.name = "namespace list",
                    .summary = "List namespaces",
                    .description = "Namespaces keep jobs apart: the same job ID may be used in each.",
                    .flags = {json_flag, template_flag},
                    .examples = {"berth namespace list"}}),
      on_one_namespace(namespace_status,
                       {.name = "namespace status",
                        .summary = "Show a namespace",
                        .description = "Shows a namespace's description, what it allows and its metadata.",
                        .flags = {json_flag, template_flag},
                        .examples = {"berth namespace status dev"}}),
      on_one_namespace(inspect_namespace,
                       {.name = "namespace inspect",
                        .summary = "Print a namespace as JSON",
                        .description = "Prints a namespace in a form that \"namespace apply\" accepts.",
                        .flags = {template_flag},
                        .examples = {"berth namespace inspect dev > dev.json"}}),
      on_one_namespace(
          remove_namespace,
          {.name = "namespace delete",
           .summary = "Delete a namespace",
           .description = "Deletes a namespace in which nothing runs. It takes the whole name, not a prefix.",
           .examples = {"berth namespace delete dev"}}),
  };
}

}  // namespace berth::cli
