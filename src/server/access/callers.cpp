#include "server/access/callers.hpp"

#include <set>

#include "acl/job_rights.hpp"
#include "acl/policy.hpp"
#include "server/secrets/identity_claims.hpp"
#include "server/secrets/jwt.hpp"

namespace berth::server {
namespace {

constexpr size_t most_remembered_identities = 4096;
constexpr int64_t latest_expiry_seconds = 9'000'000'000;  // A Timestamp ends soon after.

struct BearerClaims {
  std::string allocation;
  std::string task;
  std::optional<int64_t> exp;
};
BOOST_DESCRIBE_STRUCT(BearerClaims, (), (allocation, task, exp))
BERTH_FIELD(BearerClaims, allocation, .wire = "nomad_allocation_id")
BERTH_FIELD(BearerClaims, task, .wire = "nomad_task")

}  // namespace

void Callers::identify(const std::string& token, Done done) {
  if (token.empty()) return done(with_rules({.policies = {std::string(anonymous_policy)}}));
  if (token.find('.') == std::string::npos) return done(of_token(token));
  identify_workload(token, std::move(done));
}

Result<acl::Caller> Callers::of_token(const std::string& secret) {
  const store::State& state = context_.state();
  const Ref<AclToken> token = state.token_with_secret(secret);
  if (!token) return acl::denial("ACL token not found");
  if (has_expired(*token, context_.executor.wall_time())) return acl::denial("ACL token expired");
  acl::Caller caller{
      .kind = token->type == "management" ? acl::CallerKind::management : acl::CallerKind::client,
      .id = token->accessor_id,
      .name = token->name,
      .expires = token->expiration_time};
  std::set<std::string> policies(token->policies.begin(), token->policies.end());
  for (const AclRoleLink& link : token->roles) {
    const Ref<AclRole> role = state.find<AclRole>(link.id);
    if (!role) continue;
    caller.roles.push_back(role->id);
    for (const AclPolicyLink& policy : role->policies) {
      policies.insert(policy.name);
    }
  }
  caller.policies.assign(policies.begin(), policies.end());
  return with_rules(std::move(caller));
}

void Callers::identify_workload(const std::string& token, Done done) {
  const Error not_genuine = acl::denial("the token is no workload identity that this cluster has signed");
  const std::optional<TokenParts> parts = split_token(token);
  const Ref<RootKey> key = parts ? context_.state().find<RootKey>(parts->key_id) : nullptr;
  if (!key || !can_sign(*key)) return done(not_genuine);
  if (genuine_.contains(token)) return done(of_claims(parts->claims));
  const auto verify = [crypto = context_.crypto, key, parts] {
    return crypto->verify(key->private_key.data, parts->signed_text, parts->signature);
  };
  compute(context_.executor, verify,
          lifetime_.guard([this, token, not_genuine, done = std::move(done)](bool is_genuine) {
            if (!is_genuine) return done(not_genuine);
            if (genuine_.size() == most_remembered_identities) genuine_.clear();
            genuine_.insert(token);
            identify_workload(token, done);
          }));
}

Result<acl::Caller> Callers::of_claims(const std::string& claims) {
  const Status holds =
      check_claims(context_.state(), context_.settings, context_.executor.wall_time(), claims);
  if (!holds) return acl::denial(holds.error().message);
  const Result<BearerClaims> bearer = from_json<BearerClaims>(claims);
  if (!bearer) return acl::denial("the workload identity cannot be read");
  const Ref<Allocation> alloc = context_.state().find<Allocation>(bearer->allocation);
  acl::Caller caller = of_workload(acl::workload_of(*alloc, bearer->task));
  caller.id = alloc->id;
  if (bearer->exp)
    caller.expires = Timestamp(std::chrono::seconds(std::min(*bearer->exp, latest_expiry_seconds)));
  return caller;
}

acl::Caller Callers::of_workload(const JobAcl& workload) {
  acl::Caller caller{
      .kind = acl::CallerKind::workload,
      .name = fmt::format("{}/{}/{}/{}", workload.namespace_, workload.job_id, workload.group, workload.task),
      .rights = {.workload = workload}};
  for (const auto& [name, policy] : context_.state().table<AclPolicy>().rows()) {
    if (acl::is_attached_to(*policy, workload)) caller.policies.push_back(name);
  }
  return with_rules(std::move(caller));
}

std::vector<acl::Rights> Callers::hosted_by(const std::string& node_id) {
  std::set<JobAcl> seen;
  std::vector<acl::Rights> hosted;
  for (const Ref<Allocation>& alloc : context_.state().allocations_by_node().of(node_id)) {
    if (has_ended(*alloc)) continue;
    for (const Task& task : group_of(*alloc).tasks) {
      if (task.templates.empty()) continue;
      const auto [workload, is_new] = seen.insert(acl::workload_of(*alloc, task.name));
      if (is_new) hosted.push_back(of_workload(*workload).rights);
    }
  }
  return hosted;
}

acl::Caller Callers::with_rules(acl::Caller caller) {
  const auto& stored = context_.state().table<AclPolicy>();
  if (parsed_.size() > stored.size()) parsed_.clear();
  for (const std::string& name : caller.policies) {
    const Ref<AclPolicy> policy = stored.find(name);
    if (!policy) continue;
    const std::optional<acl::Rules>& rules = rules_of(policy);
    // One that a later release stored, and this one cannot read, may deny what the others allow.
    if (!rules) {
      caller.rights = {};
      break;
    }
    acl::merge(caller.rights.rules, *rules);
  }
  return caller;
}

const std::optional<acl::Rules>& Callers::rules_of(const Ref<AclPolicy>& policy) {
  ParsedPolicy& parsed = parsed_[policy->name];
  if (parsed.source != policy) {
    Diagnostics unused;
    parsed = {policy, acl::parse_policy(policy->name, policy->rules, unused)};
  }
  return parsed.rules;
}

}  // namespace berth::server
