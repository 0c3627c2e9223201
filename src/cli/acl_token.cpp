#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "model/acl.hpp"

namespace berth::cli {
namespace {

Result<Target> acl_token_path(const Session& session) {
  if (session.operand(0).empty()) return invalid("the token's accessor ID is empty");
  return Target("/v1/acl/token") / session.operand(0);
}

Report acl_token_report(const AclToken& token) {
  const bool is_management = token.type == "management";
  Pairs facts = {{"Accessor ID", token.accessor_id},
                 {"Secret ID", token.secret_id},
                 {"Name", token.name},
                 {"Type", token.type},
                 {"Global", true_or_false(token.global)},
                 {"Create Time", format_time(token.create_time)},
                 {"Expiry Time", token.expiration_time ? format_time(*token.expiration_time) : "<none>"},
                 {"Create Index", std::to_string(token.create_index)},
                 {"Modify Index", std::to_string(token.modify_index)},
                 {"Policies", is_management ? "n/a" : "[" + join(token.policies, " ") + "]"}};
  if (is_management) facts.emplace_back("Roles", "n/a");
  Report report = {{"", key_values(facts)}};
  if (token.roles.empty()) return report;
  std::vector<Row> rows = {{"ID", "Name"}};
  for (const AclRoleLink& role : token.roles) {
    rows.push_back({role.id, role.name});
  }
  report.push_back({"Roles", table(rows)});
  return report;
}

Result<int> print_acl_token(Session& session, const Result<Reply>& reply) {
  const Result<AclToken> token = decode<AclToken>(reply);
  if (!token) return token.error();
  session.arguments().on("json") ? session.output().json(reply->body)
                                 : session.output().show(acl_token_report(*token));
  return exit_success;
}

Result<int> bootstrap_acls(Session& session) {
  BootstrapRequest request;
  if (!session.arguments().positional().empty()) {
    const Result<InputFile> input = read_input(session.operand(0));
    if (!input) return input.error();
    request.bootstrap_secret = std::string(trim(input->bytes));
    if (request.bootstrap_secret.empty()) return invalid("{} holds no token", input->name);
  }
  return print_acl_token(session, session.api().put(Target("/v1/acl/bootstrap"), to_json(request)));
}

// A flag that is given replaces what the token had.
AclToken with_token_flags(AclToken token, const Arguments& arguments) {
  token.name = arguments.text("name", token.name);
  token.type = arguments.text("type", token.type);
  if (arguments.given("policy") || token.type == "management") token.policies = arguments.all("policy");
  if (arguments.given("role-id") || arguments.given("role-name") || token.type == "management")
    token.roles.clear();
  for (const std::string& id : arguments.all("role-id")) {
    token.roles.push_back({.id = id});
  }
  for (const std::string& name : arguments.all("role-name")) {
    token.roles.push_back({.name = name});
  }
  return token;
}

Result<int> create_acl_token(Session& session) {
  const Arguments& arguments = session.arguments();
  AclToken token = with_token_flags({.type = "client", .global = arguments.on("global")}, arguments);
  if (arguments.given("ttl")) {
    const Result<Duration> ttl = parse_duration(arguments.text("ttl"));
    if (!ttl) return ttl.error().within("-ttl");
    token.expiration_ttl = {*ttl};
  }
  return print_acl_token(session, session.api().put(Target("/v1/acl/token"), to_json(token)));
}

Result<int> update_acl_token(Session& session) {
  const Result<Target> path = acl_token_path(session);
  if (!path) return path.error();
  const Result<AclToken> stored = decode<AclToken>(session.api().get(*path));
  if (!stored) return stored.error();
  return print_acl_token(session,
                         session.api().put(*path, to_json(with_token_flags(*stored, session.arguments()))));
}

Result<int> show_acl_token(Session& session) {
  const Result<Target> path = acl_token_path(session);
  if (!path) return path.error();
  return print_acl_token(session, session.api().get(*path));
}

Result<int> show_own_acl_token(Session& session) {
  return print_acl_token(session, session.api().get(Target("/v1/acl/token/self")));
}

Result<int> list_acl_tokens(Session& session) {
  const auto to_table = [](std::span<const AclToken> tokens, const View& view) {
    std::vector<Row> rows = {{"Name", "Type", "Global", "Accessor ID", "Expired"}};
    for (const AclToken& token : tokens) {
      rows.push_back({token.name, token.type, true_or_false(token.global), token.accessor_id,
                      true_or_false(has_expired(token, view.now))});
    }
    return table(rows);
  };
  return print_table<AclToken>(session, Target("/v1/acl/tokens"), Order::as_sent, "No tokens found",
                               to_table);
}

Result<int> delete_acl_token(Session& session) {
  const Result<Target> path = acl_token_path(session);
  if (!path) return path.error();
  if (const auto reply = session.api().remove(*path); !reply) return reply.error();
  session.output().say(fmt::format("Token {} successfully deleted", session.operand(0)));
  return exit_success;
}

Command on_token(SessionAction handler, Command command) {
  command.operands = "<accessor>";
  command.min_operands = 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

}  // namespace

std::vector<Command> acl_token_commands() {
  const Flag name{"name", "text", "Whose token it is, or what it is for."};
  const Flag type{"type", "type", "client, or management for a token that may do everything."};
  const Flag policy{"policy", "name", "A policy that the token has. May be repeated."};
  const Flag role_id{"role-id", "id", "A role that the token has. May be repeated."};
  const Flag role_name{"role-name", "name", "The same, by the role's name."};
  return {
      with_session(
          bootstrap_acls,
          {.name = "acl bootstrap",
           .operands = "[file]",
           .max_operands = 1,
           .summary = "Make the first management token",
           .description =
               "Works once. The file, or \"-\" for standard input, may give the token's secret as a UUID.",
           .flags = {json_flag, template_flag},
           .examples = {"berth acl bootstrap"}}),
      with_session(
          create_acl_token,
          {.name = "acl token create",
           .summary = "Create an ACL token",
           .description = "Prints the token's secret, and the accessor ID by which other commands know it.",
           .flags = {name,
                     type,
                     policy,
                     role_id,
                     role_name,
                     {"ttl", "duration", "Let the token expire after this long."},
                     {"global", "", "Mark the token as global. With one region that changes nothing."},
                     json_flag,
                     template_flag},
           .examples = {"berth acl token create -name ada -policy developer -ttl 8h"}}),
      on_token(
          update_acl_token,
          {.name = "acl token update",
           .summary = "Change an ACL token",
           .description =
               "Policies or roles that are given replace those that it had. Its secret and its expiry stay.",
           .flags = {name, type, policy, role_id, role_name, json_flag},
           .examples = {"berth acl token update -role-name ops 2c8e4f17-6a0b-4d93-b5e1-70f3a9c2d846"}}),
      on_token(show_acl_token, {.name = "acl token info",
                                .summary = "Show an ACL token",
                                .description = "Shows a token, with its secret.",
                                .flags = {json_flag},
                                .examples = {"berth acl token info 2c8e4f17-6a0b-4d93-b5e1-70f3a9c2d846"}}),
      with_session(show_own_acl_token,
                   {.name = "acl token self",
                    .summary = "Show the token in use",
                    .description = "Shows the token of -token, BERTH_TOKEN or NOMAD_TOKEN.",
                    .flags = {json_flag},
                    .examples = {"berth acl token self"}}),
      with_session(list_acl_tokens, {.name = "acl token list",
                                     .summary = "List ACL tokens",
                                     .description = "Lists all tokens, without their secrets.",
                                     .flags = {json_flag, template_flag},
                                     .examples = {"berth acl token list"}}),
      on_token(delete_acl_token,
               {.name = "acl token delete",
                .summary = "Delete an ACL token",
                .description = "The token stops working, and the streams that it holds open end.",
                .examples = {"berth acl token delete 2c8e4f17-6a0b-4d93-b5e1-70f3a9c2d846"}}),
  };
}

}  // namespace berth::cli
