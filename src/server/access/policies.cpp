#include "server/access/policies.hpp"

#include <set>

#include "acl/policy.hpp"
#include "model/validation/report.hpp"

namespace berth::server {
namespace {

constexpr size_t longest_acl_description = 256;

Status check_acl_labels(std::string_view noun, const std::string& name, const std::string& description) {
  if (name.empty() || !validation::is_plain_name(name, "-"))
    return invalid("a {}'s name takes 1 to 128 letters, digits and dashes, unlike {}", noun, quote(name));
  if (description.size() > longest_acl_description)
    return invalid("a {}'s description is limited to {} bytes", noun, longest_acl_description);
  return {};
}

Status check_attachment(const JobAcl& to) {
  if (to.namespace_.empty() && !to.job_id.empty()) return invalid("JobACL needs a Namespace for its JobID");
  if (to.job_id.empty() && !to.group.empty()) return invalid("JobACL needs a JobID for its Group");
  if (to.group.empty() && !to.task.empty()) return invalid("JobACL needs a Group for its Task");
  return {};
}

}  // namespace

Status apply_policy(Edit& edit, AclPolicy policy) {
  if (Status valid = check_acl_labels("policy", policy.name, policy.description); !valid) return valid;
  if (policy.name == "self")
    return invalid("\"self\" cannot be a policy's name, since the API uses that path");
  if (policy.job_acl == JobAcl()) policy.job_acl.reset();
  if (Status valid = check_attachment(policy.job_acl.value_or(JobAcl())); !valid) return valid;
  if (Diagnostics diagnostics; !acl::parse_policy(policy.name, policy.rules, diagnostics))
    return invalid("{}", trim(render(diagnostics)));
  const Ref<AclPolicy> stored = edit.state().find<AclPolicy>(policy.name);
  policy.create_index = stored ? stored->create_index : 0;
  edit.put(std::move(policy));
  return {};
}

Result<Ref<AclRole>> apply_role(Edit& edit, AclRole role) {
  const store::State& state = edit.state();
  if (Status valid = check_acl_labels("role", role.name, role.description); !valid) return valid.error();
  const Ref<AclRole> stored = state.find<AclRole>(role.id);
  if (!stored && !role.id.empty()) return invalid("cannot find role {}", quote(role.id));
  if (const Ref<AclRole> namesake = find_role_by_name(state, role.name); namesake && namesake != stored)
    return invalid("a role with the name {} already exists", quote(role.name));
  if (role.policies.empty()) return invalid("a role needs at least one policy");
  for (const AclPolicyLink& link : role.policies) {
    if (!state.find<AclPolicy>(link.name)) return invalid("cannot find policy {}", quote(link.name));
  }
  std::set<std::string> seen;
  std::erase_if(role.policies, [&](const AclPolicyLink& link) { return !seen.insert(link.name).second; });
  if (!stored) role.id = edit.new_id();
  role.create_index = stored ? stored->create_index : 0;
  return edit.put(std::move(role));
}

Ref<AclRole> find_role_by_name(const store::State& state, std::string_view name) {
  for (const auto& [id, role] : state.table<AclRole>().rows()) {
    if (role->name == name) return role;
  }
  return nullptr;
}

AclRole as_it_stands(const store::State& state, AclRole role) {
  std::erase_if(role.policies, [&](const AclPolicyLink& link) { return !state.find<AclPolicy>(link.name); });
  return role;
}

}  // namespace berth::server
