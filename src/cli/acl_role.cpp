#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "model/acl.hpp"

namespace berth::cli {
namespace {

std::string policy_names_of(const AclRole& role) {
  std::vector<std::string> names;
  for (const AclPolicyLink& link : role.policies) {
    names.push_back(link.name);
  }
  return join(names, ",");
}

Result<Target> acl_role_path(const Session& session) {
  if (session.operand(0).empty()) return invalid("the role's ID is empty");
  return Target(session.arguments().on("by-name") ? "/v1/acl/role/name" : "/v1/acl/role") /
         session.operand(0);
}

Result<int> print_acl_role(Session& session, const Result<Reply>& reply) {
  const Result<AclRole> role = decode<AclRole>(reply);
  if (!role) return role.error();
  session.arguments().on("json")
      ? session.output().json(reply->body)
      : session.output().say(key_values({{"ID", role->id},
                                         {"Name", role->name},
                                         {"Description", role->description},
                                         {"Policies", policy_names_of(*role)},
                                         {"Create Index", std::to_string(role->create_index)},
                                         {"Modify Index", std::to_string(role->modify_index)}}));
  return exit_success;
}

AclRole with_role_flags(AclRole role, const Arguments& arguments) {
  role.name = arguments.text("name", role.name);
  role.description = arguments.text("description", role.description);
  for (const std::string& name : arguments.all("policy")) {
    role.policies.push_back({name});
  }
  return role;
}

Result<int> create_acl_role(Session& session) {
  return print_acl_role(
      session, session.api().put(Target("/v1/acl/role"), to_json(with_role_flags({}, session.arguments()))));
}

Result<int> update_acl_role(Session& session) {
  const Result<Target> path = acl_role_path(session);
  if (!path) return path.error();
  const Result<AclRole> base =
      session.arguments().on("no-merge") ? AclRole() : decode<AclRole>(session.api().get(*path));
  if (!base) return base.error();
  return print_acl_role(session,
                        session.api().put(*path, to_json(with_role_flags(*base, session.arguments()))));
}

Result<int> show_acl_role(Session& session) {
  const Result<Target> path = acl_role_path(session);
  if (!path) return path.error();
  return print_acl_role(session, session.api().get(*path));
}

Result<int> list_acl_roles(Session& session) {
  const auto to_table = [](std::span<const AclRole> roles, const View&) {
    std::vector<Row> rows = {{"ID", "Name", "Description", "Policies"}};
    for (const AclRole& role : roles) {
      rows.push_back({role.id, role.name, role.description, policy_names_of(role)});
    }
    return table(rows);
  };
  return print_table<AclRole>(session, Target("/v1/acl/roles"), Order::as_sent, "No ACL roles found",
                              to_table);
}

Result<int> delete_acl_role(Session& session) {
  const Result<Target> path = acl_role_path(session);
  if (!path) return path.error();
  if (const auto reply = session.api().remove(*path); !reply) return reply.error();
  session.output().say(fmt::format("ACL role {} successfully deleted", session.operand(0)));
  return exit_success;
}

Command on_role(SessionAction handler, Command command) {
  command.operands = "<role>";
  command.min_operands = 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

}  // namespace

std::vector<Command> acl_role_commands() {
  const Flag name{"name", "name", "The role's name: letters, digits and dashes."};
  const Flag description{"description", "text", "What the role is for."};
  const Flag policy{"policy", "name", "A policy that the role has. May be repeated."};
  return {
      with_session(create_acl_role,
                   {.name = "acl role create",
                    .summary = "Create an ACL role",
                    .description = "A role is a set of policies, which all its tokens have.",
                    .flags = {name, description, policy, json_flag, template_flag},
                    .examples = {"berth acl role create -name ops -policy developer -policy nodes"}}),
      on_role(update_acl_role,
              {.name = "acl role update",
               .summary = "Change an ACL role",
               .description = "Takes the role's ID. Policies are added to those that it has.",
               .flags = {name,
                         description,
                         policy,
                         {"no-merge", "", "Keep nothing that the flags do not give."},
                         json_flag,
                         template_flag},
               .examples = {"berth acl role update -policy volumes 7b1f0c52-94de-4a36-8c07-5e2d9a6f3b18"}}),
      on_role(show_acl_role,
              {.name = "acl role info",
               .summary = "Show an ACL role",
               .description = "Takes the role's ID, or its name with -by-name.",
               .flags = {{"by-name", "", "Look the role up by its name."}, json_flag, template_flag},
               .examples = {"berth acl role info -by-name ops"}}),
      with_session(list_acl_roles,
                   {.name = "acl role list",
                    .summary = "List ACL roles",
                    .description = "Lists all roles for a management token, and its own for any other.",
                    .flags = {json_flag, template_flag},
                    .examples = {"berth acl role list"}}),
      on_role(delete_acl_role, {.name = "acl role delete",
                                .summary = "Delete an ACL role",
                                .description = "Takes the role's ID. Its tokens stay, without its policies.",
                                .examples = {"berth acl role delete 7b1f0c52-94de-4a36-8c07-5e2d9a6f3b18"}}),
  };
}

}  // namespace berth::cli
