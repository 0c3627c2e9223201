#include "acl/policy.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "model/acl.hpp"

namespace berth::cli {
namespace {

Result<Target> acl_policy_path(const Session& session) {
  if (session.operand(0).empty()) return invalid("the policy's name is empty");
  return Target("/v1/acl/policy") / session.operand(0);
}

// Only the flag counts: a namespace in the environment must not hand a policy to that namespace's tasks.
Result<std::optional<JobAcl>> attachment_of(const Arguments& arguments) {
  const JobAcl to{arguments.text("namespace"), arguments.text("job"), arguments.text("group"),
                  arguments.text("task")};
  if (to.namespace_.empty() && !to.job_id.empty()) return invalid("-job needs -namespace");
  if (to.job_id.empty() && !to.group.empty()) return invalid("-group needs -job");
  if (to.group.empty() && !to.task.empty()) return invalid("-task needs -group");
  return to.namespace_.empty() ? std::nullopt : std::optional(to);
}

Result<int> apply_acl_policy(Session& session) {
  const Result<Target> path = acl_policy_path(session);
  if (!path) return path.error();
  const Result<std::optional<JobAcl>> attachment = attachment_of(session.arguments());
  if (!attachment) return attachment.error();
  const Result<InputFile> input = read_input(session.operand(1));
  if (!input) return input.error();
  Diagnostics diagnostics;
  if (!acl::parse_policy(input->name, input->bytes, diagnostics)) return invalid("{}", render(diagnostics));
  if (!diagnostics.empty()) session.output().warn(render(diagnostics));
  const AclPolicy policy{session.operand(0), session.arguments().text("description"), input->bytes,
                         *attachment};
  if (const auto reply = session.api().put(*path, to_json(policy)); !reply) return reply.error();
  session.output().say(fmt::format("Successfully wrote {} ACL policy!", quote(policy.name)));
  return exit_success;
}

std::string acl_policy_table(std::span<const AclPolicyStub> policies, const View& /*view*/) {
  std::vector<Row> rows = {{"Name", "Description"}};
  for (const AclPolicyStub& policy : policies) {
    rows.push_back({policy.name, policy.description});
  }
  return table(rows);
}

Result<int> list_acl_policies(Session& session) {
  return print_table<AclPolicyStub>(session, Target("/v1/acl/policies"), Order::as_sent, "No policies found",
                                    acl_policy_table);
}

Result<int> list_own_acl_policies(Session& session) {
  return print_table<AclPolicyStub>(session, Target("/v1/acl/policy/self"), Order::as_sent,
                                    "No policies found", acl_policy_table);
}

Result<int> show_acl_policy(Session& session) {
  const Result<Target> path = acl_policy_path(session);
  if (!path) return path.error();
  const auto found = session.api().fetch<AclPolicy>(*path);
  if (!found) return found.error();
  const AclPolicy& policy = found->value;
  Report report = {{"", key_values({{"Name", policy.name},
                                    {"Description", policy.description},
                                    {"CreateIndex", std::to_string(policy.create_index)},
                                    {"ModifyIndex", std::to_string(policy.modify_index)}})}};
  if (const std::optional<JobAcl>& to = policy.job_acl) {
    report.push_back({"Associated Workload", key_values({{"Namespace", to->namespace_},
                                                         {"JobID", to->job_id},
                                                         {"Group", to->group},
                                                         {"Task", to->task}})});
  }
  report.push_back({"Rules", std::string(trim(policy.rules))});
  session.arguments().on("json") ? session.output().json(found->json) : session.output().show(report);
  return exit_success;
}

Result<int> delete_acl_policy(Session& session) {
  const Result<Target> path = acl_policy_path(session);
  if (!path) return path.error();
  if (const auto reply = session.api().remove(*path); !reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted {} policy!", session.operand(0)));
  return exit_success;
}

}  // namespace

std::vector<Command> acl_policy_commands() {
  return {
      with_session(
          apply_acl_policy,
          {.name = "acl policy apply",
           .operands = "<name> <file>",
           .min_operands = 2,
           .max_operands = 2,
           .summary = "Create or replace an ACL policy",
           .description = "Reads the rules, in HCL or JSON, from the file, or from standard input for \"-\". "
                          "With -namespace, the tasks of that namespace get the policy too.",
           .flags = {{"description", "text", "What the policy is for."},
                     {"job", "id", "With -namespace: only the tasks of this job get it."},
                     {"group", "name", "With -job: only the tasks of this group get it."},
                     {"task", "name", "With -group: only this task gets it."}},
           .examples = {"berth acl policy apply developer developer.hcl",
                        "berth acl policy apply -namespace default -job web shared shared.hcl"}}),
      with_session(list_acl_policies,
                   {.name = "acl policy list",
                    .summary = "List ACL policies",
                    .description = "Lists all policies for a management token, and its own for any other.",
                    .flags = {json_flag, template_flag},
                    .examples = {"berth acl policy list"}}),
      with_session(
          list_own_acl_policies,
          {.name = "acl policy self",
           .summary = "List the policies of the token in use",
           .description = "Lists the policies that the token or workload identity has, also through roles.",
           .flags = {json_flag, template_flag},
           .examples = {"berth acl policy self"}}),
      with_session(show_acl_policy, {.name = "acl policy info",
                                     .operands = "<name>",
                                     .min_operands = 1,
                                     .max_operands = 1,
                                     .summary = "Show an ACL policy",
                                     .description = "Shows a policy with its rules.",
                                     .flags = {json_flag},
                                     .examples = {"berth acl policy info developer"}}),
      with_session(delete_acl_policy,
                   {.name = "acl policy delete",
                    .operands = "<name>",
                    .min_operands = 1,
                    .max_operands = 1,
                    .summary = "Delete an ACL policy",
                    .description = "The tokens and roles that name it stay, without its rules.",
                    .examples = {"berth acl policy delete developer"}}),
  };
}

}  // namespace berth::cli
