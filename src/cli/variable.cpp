#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "cli/variable_input.hpp"
#include "cli/variable_view.hpp"
#include "model/namespace.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view variable_example_hcl = R"(# Store it with: berth var put @spec.nv.hcl

# The command line may give these two instead.
# path      = "nomad/jobs/example"
# namespace = "default"

# Up to 64KiB of text. Keys of letters, digits and underscores are the easiest to use in templates.
items {
  key1 = "value 1"
  key2 = "value 2"
}
)";

constexpr std::string_view variable_example_json = R"({
  "Namespace": "default",
  "Path": "nomad/jobs/example",
  "Items": {
    "key1": "value 1",
    "key2": "value 2"
  }
}
)";

constexpr Flag output_template_flag{"template", "template",
                                    "With -out=go-template, print what this Go template makes of the JSON."};
constexpr Flag check_index_flag{
    "check-index", "index",
    "Act only if the variable has this modify index. 0 means that it must not exist."};

// -out, which is JSON unless the output is a terminal.
Result<std::string> output_format(Session& session, std::string_view on_terminal,
                                  const std::vector<std::string_view>& formats) {
  std::string format =
      session.arguments().text("out", session.console().terminal(Stream::out) ? on_terminal : "json");
  const std::string text = session.arguments().text(output_template_flag.name);
  if ((format == "go-template") == text.empty()) return invalid("-out=go-template and -template go together");
  if (!text.empty()) {
    if (const Status usable = use_template(session.output(), text); !usable) return usable.error();
    return "json";
  }
  if (std::ranges::find(formats, format) != formats.end()) return format;
  return invalid("-out must be one of go-template, {}, not {}", join(formats, ", "), quote(format));
}

void print_variable(Output& output, std::string_view format, const Variable& variable) {
  if (format == "json") output.json(to_json(variable));
  if (format == "hcl") output.say(variable_hcl(variable));
  if (format == "table") output.show(variable_report(variable));
}

// A refusal with status 409 holds a variable, whose items are not for an error message.
Error explain_conflict(const Api& api, const std::string& path, std::optional<int64_t> expected,
                       const Error& error) {
  if (error.kind != ErrorKind::conflict) return error;
  const Result<Variable> stored = decode<Variable>(api.get(variable_target(path)));
  if (!stored && stored.error().kind == ErrorKind::not_found) {
    return invalid("Check-and-Set conflict: there is no variable {}; -check-index=0 expects that",
                   quote(path));
  }
  if (stored && stored->lock)
    return invalid("the variable {} is locked, and only the lock's holder can change it", quote(path));
  if (!stored || !expected) return invalid("the variable {} was locked or changed meanwhile", quote(path));
  return invalid(
      "Check-and-Set conflict: {} has index {}, not {}, and was last changed at {}; to go ahead, add "
      "-check-index={}",
      quote(path), stored->modify_index, *expected, format_time(stored->modify_time), stored->modify_index);
}

Target checked_target(const std::string& path, std::optional<int64_t> expected) {
  return variable_target(path).with("cas", expected ? std::to_string(*expected) : "");
}

Result<int> init_variable(Session& session) {
  const std::string format = session.arguments().text("out", "hcl");
  if (format != "hcl" && format != "json") return invalid("-out must be hcl or json, not {}", quote(format));
  const std::string path = session.operand(0).empty() ? "spec.nv." + format : session.operand(0);
  const Status created =
      create_local_file(path, format == "hcl" ? variable_example_hcl : variable_example_json);
  if (!created) return created.error();
  if (!session.arguments().on("quiet"))
    session.output().say("Example variable specification written to " + path);
  return exit_success;
}

Result<int> put_variable(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<std::string> format = output_format(session, "none", {"hcl", "json", "none", "table"});
  if (!format) return format.error();
  auto expected = arguments.integer("check-index");
  if (!expected) return expected.error();
  const Result<Variable> wish =
      variable_from_words(arguments.positional(), arguments.text("in"), read_variable_source);
  if (!wish) return wish.error();
  if (wish->items.empty()) return invalid("the variable needs data, as KEY=VALUE or in a specification");
  if (!*expected) *expected = wish->modify_index;
  if (arguments.on("force")) expected->reset();
  for (const auto& [key, value] : wish->items) {
    if (is_plain_item_key(key)) continue;
    session.output().warn(
        fmt::format("Warning: a template can reach the key {} only with `index`", quote(key)));
  }

  const Api api = session.api().in_namespace(wish->namespace_);
  if (arguments.on("verbose")) {
    session.output().warn(fmt::format("Writing {} to {} in namespace {}",
                                      count_of(std::ssize(wish->items), "item"), quote(wish->path),
                                      quote(api.current_namespace())));
  }
  const Result<Variable> stored =
      decode<Variable>(api.put(checked_target(wish->path, *expected), to_json(*wish)));
  if (!stored) return explain_conflict(api, wish->path, *expected, stored.error());
  if (*format == "none") {
    session.output().say(fmt::format("{} variable {} with modify index {}",
                                     stored->create_index == stored->modify_index ? "Created" : "Updated",
                                     quote(stored->path), stored->modify_index));
  }
  print_variable(session.output(), *format, *stored);
  return exit_success;
}

Result<int> get_variable(Session& session) {
  const Result<std::string> format = output_format(session, "table", {"hcl", "json", "none", "table"});
  if (!format) return format.error();
  if (session.api().current_namespace() == all_namespaces)
    return invalid("a variable is read from one namespace, not from \"*\"");
  const std::string path = clean_variable_path(session.operand(0));
  const Result<Variable> variable = decode<Variable>(session.api().get(variable_target(path)));
  if (!variable && variable.error().kind == ErrorKind::not_found) {
    return not_found("variable not found: {} in namespace {}", quote(path),
                     quote(session.api().current_namespace()));
  }
  if (!variable) return variable.error();
  const std::string key = session.arguments().text("item");
  if (key.empty()) {
    print_variable(session.output(), *format, *variable);
    return exit_success;
  }
  const auto item = variable->items.find(key);
  if (item == variable->items.end())
    return not_found("the variable {} has no item {}", quote(path), quote(key));
  Console& console = session.console();
  console.terminal(Stream::out) ? session.output().say(item->second)
                                : void(console.write(Stream::out, item->second));
  return exit_success;
}

Result<int> list_variables(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<std::string> format = output_format(session, "table", {"json", "table", "terse"});
  if (!format) return format.error();
  const auto page_size = arguments.integer("per-page");
  if (!page_size) return page_size.error();
  const Result<Reply> page = session.api().get(Target("/v1/vars")
                                                   .with("prefix", session.operand(0))
                                                   .with("filter", arguments.text("filter"))
                                                   .with("per_page", arguments.text("per-page"))
                                                   .with("next_token", arguments.text("page-token")));
  const auto variables = decode<std::vector<VariableStub>>(page);
  if (!variables) return variables.error();

  Output& output = session.output();
  if (*format == "json") {
    output.json(page_size->value_or(0) == 0 || arguments.given(output_template_flag.name)
                    ? page->body
                    : fmt::format(R"({{"Data":{},"QueryMeta":{{"LastIndex":{},"NextToken":{}}}}})",
                                  page->body, page->index, to_json(page->next_token)));
    return exit_success;
  }
  const bool everywhere = session.api().current_namespace() == all_namespaces;
  const std::string text =
      *format == "table" ? variable_table(*variables) : variable_paths(*variables, everywhere);
  if (!text.empty()) output.say(text);
  if (!page->next_token.empty()) output.warn(next_page_hint(page->next_token));
  return exit_success;
}

Result<int> purge_variable(Session& session) {
  const auto expected = session.arguments().integer("check-index");
  if (!expected) return expected.error();
  const std::string path = clean_variable_path(session.operand(0));
  const Result<Reply> reply = session.api().remove(checked_target(path, *expected));
  if (!reply) return explain_conflict(session.api(), path, *expected, reply.error());
  session.output().say(fmt::format("Successfully purged variable {}!", quote(path)));
  return exit_success;
}

}  // namespace

std::vector<Command> variable_commands() {
  return {
      with_session(init_variable, {.name = "var init",
                                   .operands = "[file]",
                                   .max_operands = 1,
                                   .summary = "Write an example variable file",
                                   .description = "Writes to spec.nv.hcl or spec.nv.json unless another name "
                                                  "is given. An existing file is never replaced.",
                                   .flags = {{"out", "format", "hcl, which is the default, or json."},
                                             {"quiet", "", "Print nothing."}},
                                   .examples = {"berth var init"}}),
      with_session(
          put_variable,
          {.name = "var put",
           .operands = "[path] [@file | -] [key=value]...",
           .min_operands = 1,
           .max_operands = any_number,
           .summary = "Create or replace a variable",
           .description = "Stores the items of the specification and of the pairs, in place of all that the "
                          "variable had. "
                          "A value of @FILE is that file's content, and - is standard input. An empty value "
                          "leaves the item out.\n"
                          "Replacing a variable takes its present index, from -check-index or the "
                          "specification, or -force.",
           .flags =
               {check_index_flag,
                {"force", "", "Write whatever the variable's index is."},
                {"in", "format", "hcl or json, if the specification's name and content do not tell."},
                {"out", "format",
                 "go-template, hcl, json, none or table. Default: none on a terminal, and json otherwise."},
                {"verbose", "", "Say what is written where, on standard error."},
                output_template_flag,
                ui_flag},
           .examples = {"berth var put nomad/jobs/shop user=ada password=-", "berth var put @spec.nv.hcl"}}),
      with_session(
          get_variable,
          {.name = "var get",
           .operands = "<path>",
           .min_operands = 1,
           .max_operands = 1,
           .summary = "Show a variable",
           .description = "Shows a variable with its items, in the clear.",
           .flags =
               {{"item", "key", "Print only this item's value. Into a file or a pipe, no newline is added."},
                {"out", "format",
                 "go-template, hcl, json, none or table. Default: table on a terminal, and json otherwise."},
                output_template_flag,
                ui_flag},
           .examples = {"berth var get -item user nomad/jobs/shop"}}),
      with_session(
          list_variables,
          {.name = "var list",
           .operands = "[prefix]",
           .max_operands = 1,
           .summary = "List variables",
           .description = "Lists the paths that start with the prefix, without their items.",
           .flags = {filter_flag,
                     per_page_flag,
                     page_token_flag,
                     {"out", "format",
                      "go-template, json, table or terse. Default: table on a terminal, and json otherwise."},
                     output_template_flag,
                     ui_flag},
           .examples = {"berth var list nomad/jobs"}}),
      with_session(
          purge_variable,
          {.name = "var purge",
           .operands = "<path>",
           .min_operands = 1,
           .max_operands = 1,
           .summary = "Delete a variable",
           .description =
               "Deletes a variable for good, unless it is locked. One that does not exist is no error.",
           .flags = {check_index_flag},
           .examples = {"berth var purge nomad/jobs/shop"}}),
  };
}

}  // namespace berth::cli
