#include "server/secrets/identity_claims.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace berth::server {
namespace {

// For a server whose clock has been set back since it signed.
constexpr int64_t clock_leeway_seconds = 60;

// The claims that decide whether an identity holds.
struct Validity {
  std::string iss;
  int64_t nbf = 0;
  std::optional<int64_t> exp;
  std::string allocation;
};
BOOST_DESCRIBE_STRUCT(Validity, (), (iss, nbf, exp, allocation))
BERTH_FIELD(Validity, allocation, .wire = "nomad_allocation_id")

// The children of a periodic or parameterized job act as that job.
const std::string& claimed_job_id(const Job& job) {
  return job.parent_id && !job.parent_id->empty() ? *job.parent_id : *job.id;
}

std::string vault_cluster_of(const Vault& vault) {
  return vault.cluster.empty() ? "default" : vault.cluster;
}

// The server's settings for the identity, if it is the one with which the task logs in to Vault.
std::optional<VaultIdentity> vault_identity(const Settings& settings, const Task& task,
                                            const std::string& name) {
  if (!task.vault || name != "vault_" + vault_cluster_of(*task.vault)) return std::nullopt;
  const auto configured = settings.identities.vaults.find(vault_cluster_of(*task.vault));
  return configured == settings.identities.vaults.end() ? VaultIdentity() : configured->second;
}

std::optional<WorkloadIdentity> own_identity(const Task& task, const std::string& name) {
  if (name == "default") return task.identity.value_or(WorkloadIdentity{.audience = {"nomadproject.io"}});
  const auto block = std::ranges::find(task.identities, name, &WorkloadIdentity::name);
  return block == task.identities.end() ? std::nullopt : std::optional(*block);
}

StringMap claim_attributes(const Settings& settings, const Node& node, const Allocation& alloc,
                           const Task& task) {
  return {{"${job.region}", settings.region},
          {"${job.namespace}", alloc.namespace_},
          {"${job.id}", claimed_job_id(*alloc.job)},
          {"${job.node_pool}", alloc.job->node_pool.value_or("")},
          {"${group.name}", alloc.task_group},
          {"${alloc.id}", alloc.id},
          {"${task.name}", task.name},
          {"${node.id}", node.id},
          {"${node.datacenter}", node.datacenter},
          {"${node.pool}", node.node_pool},
          {"${node.class}", node.node_class},
          {"${vault.cluster}", vault_cluster_of(*task.vault)},
          {"${vault.namespace}", task.vault->namespace_.value_or("")},
          {"${vault.role}", task.vault->role}};
}

// In one pass, so that a name which a job's author chose cannot pose as an attribute.
std::string fill_in_claim(std::string_view text, const StringMap& attributes) {
  std::string filled;
  while (!text.empty()) {
    const auto found =
        std::ranges::find_if(attributes, [&](const auto& entry) { return text.starts_with(entry.first); });
    filled += found == attributes.end() ? text.substr(0, 1) : std::string_view(found->second);
    text.remove_prefix(found == attributes.end() ? 1 : found->first.size());
  }
  return filled;
}

void write_claim_if_set(JsonWriter& out, std::string_view name, const std::string& value) {
  if (!value.empty()) write_json_member(out, name, value);
}

void write_standard_claims(JsonWriter& out, const Issuance& issuance, const WorkloadIdentity& identity) {
  if (identity.audience.size() == 1) write_json_member(out, "aud", identity.audience.front());
  if (identity.audience.size() > 1) write_json_member(out, "aud", identity.audience);
  write_claim_if_set(out, "iss", issuance.settings.identities.issuer);
  write_json_member(out, "jti", issuance.token_id);
  write_json_member(out, "iat", unix_seconds(issuance.now));
  write_json_member(out, "nbf", unix_seconds(issuance.now));
  if (identity.ttl > 0s)
    write_json_member(out, "exp", unix_seconds(saturating_add(issuance.now, identity.ttl)));
}

void write_vault_claims(JsonWriter& out, const Vault& vault, StringMap extra, const StringMap& attributes) {
  write_claim_if_set(out, "vault_role", vault.role);
  write_claim_if_set(out, "vault_namespace", vault.namespace_.value_or(""));
  for (auto& [name, text] : extra) {
    text = fill_in_claim(text, attributes);
  }
  if (!extra.empty()) write_json_member(out, "extra_claims", extra);
}

}  // namespace

Result<IdentityDraft> draft_identity(const Issuance& issuance, const Node& node, const Allocation& alloc,
                                     const std::string& task_name, const std::string& name) {
  const TaskGroup* group = find_group(*alloc.job, alloc.task_group);
  const Task* task = group != nullptr ? find_task(*group, task_name) : nullptr;
  if (task == nullptr) return not_found("allocation {} has no task {}", short_id(alloc.id), quote(task_name));
  const std::optional<VaultIdentity> vault = vault_identity(issuance.settings, *task, name);
  const std::optional<WorkloadIdentity> own = own_identity(*task, name);
  if (!own && !vault) return not_found("task {} has no identity {}", quote(task_name), quote(name));
  WorkloadIdentity identity = own ? *own : vault->identity;
  identity.name = name;

  const std::string& job_id = claimed_job_id(*alloc.job);
  JsonWriter out;
  out.begin_object();
  write_standard_claims(out, issuance, identity);
  write_json_member(out, "sub",
                    fmt::format("{}:{}:{}:{}:{}:{}", issuance.settings.region, alloc.namespace_, job_id,
                                alloc.task_group, task_name, name));
  write_json_member(out, "nomad_namespace", alloc.namespace_);
  write_json_member(out, "nomad_job_id", job_id);
  write_json_member(out, "nomad_allocation_id", alloc.id);
  write_json_member(out, "nomad_task", task_name);
  if (vault) {
    write_vault_claims(out, *task->vault, vault->extra_claims,
                       claim_attributes(issuance.settings, node, alloc, *task));
  }
  out.end_object();
  return IdentityDraft{std::move(identity), out.take()};
}

Status check_claims(const store::State& state, const Settings& settings, Timestamp now,
                    std::string_view claims) {
  const auto refused = [](std::string_view why) {
    return make_error(ErrorKind::forbidden, "the workload identity {}", why);
  };
  const Result<Validity> validity = from_json<Validity>(claims);
  if (!validity) return refused("cannot be read");
  if (validity->exp && *validity->exp <= unix_seconds(now)) return refused("has expired");
  if (validity->nbf > unix_seconds(now) + clock_leeway_seconds) return refused("is not valid yet");
  // One from before an issuer was set has none, and may never be renewed.
  if (!validity->iss.empty() && validity->iss != settings.identities.issuer)
    return refused("has another issuer");
  const Ref<Allocation> alloc = state.find<Allocation>(validity->allocation);
  if (!alloc || has_ended(*alloc)) return refused("is of an allocation that has ended");
  return {};
}

}  // namespace berth::server
