#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "acl/policy.hpp"
#include "importer/plan.hpp"

namespace berth::importer {
namespace {

// Null if there is none.
template <class T>
const T* namesake_in(const std::vector<T>& objects, const std::string& name) {
  const auto found = std::ranges::find(objects, name, &T::name);
  return found == objects.end() ? nullptr : &*found;
}

template <class T>
bool was_never_changed(const T& object) {
  return object.create_index == object.modify_index;
}

template <class T>
T without_indexes(T object) {
  object.create_index = object.modify_index = 0;
  return object;
}

Step namespace_step(const Namespace& original, const Settings& berth, bool overwrite) {
  Namespace space = without_indexes(original);
  Step step{{.kind = "namespace", .name = space.name}};
  if (!space.quota.empty())
    step.finding.warnings.push_back(fmt::format("Berth has no quotas, so {} is dropped", quote(space.quota)));
  space.quota.clear();
  if (const Namespace* own = namesake_in(berth.namespaces, space.name)) {
    // Each cluster makes its default namespace by itself, with a description of its own.
    const bool is_default = space.name == default_namespace;
    const bool is_same = space == without_indexes(*own) || (is_default && was_never_changed(original));
    judge_existing(step, is_same, overwrite || (is_default && was_never_changed(*own)));
  }
  step.object = std::move(space);
  return step;
}

Step node_pool_step(const NodePool& original, const Settings& berth, bool overwrite) {
  Step step{{.kind = "node pool", .name = original.name}, without_indexes(original)};
  if (const NodePool* own = namesake_in(berth.node_pools, original.name)) {
    const auto content = [](const NodePool& pool) {
      return std::tie(pool.description, pool.meta, pool.scheduler_configuration);
    };
    // A node that joins makes its pool, with nothing in it that could be lost.
    const NodePool blank;
    judge_existing(step, content(original) == content(*own), overwrite || content(*own) == content(blank));
  }
  return step;
}

constexpr const char* needs_acls = "Berth's ACLs are off; acl.enabled on its agents turns them on";

Step policy_step(const AclPolicy& policy, const Settings& berth, bool overwrite) {
  Step step{{.kind = "ACL policy", .name = policy.name}, without_indexes(policy)};
  Diagnostics diagnostics;
  acl::parse_policy("rules", policy.rules, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics) {
    diagnostic.severity == Severity::error ? step.judge(Verdict::refused, to_string(diagnostic))
                                           : step.finding.warnings.push_back(to_string(diagnostic));
  }
  if (!berth.has_acls) step.judge(Verdict::held, needs_acls);
  if (const AclPolicy* own = namesake_in(berth.policies, policy.name); own && !has_errors(diagnostics)) {
    const auto content = [](const AclPolicy& one) {
      return std::tuple(one.description, one.rules, one.job_acl.value_or(JobAcl()));
    };
    judge_existing(step, content(policy) == content(*own), overwrite);
  }
  return step;
}

std::set<std::string> policies_of(const AclRole& role) {
  std::set<std::string> names;
  for (const AclPolicyLink& link : role.policies) {
    names.insert(link.name);
  }
  return names;
}

Step role_step(const AclRole& original, const Settings& berth, bool overwrite) {
  AclRole role = without_indexes(original);
  Step step{{.kind = "ACL role", .name = role.name}};
  const AclRole* own = namesake_in(berth.roles, role.name);
  role.id = own != nullptr ? own->id : "";
  if (!berth.has_acls) step.judge(Verdict::held, needs_acls);
  if (own != nullptr)
    judge_existing(step, role.description == own->description && policies_of(role) == policies_of(*own),
                   overwrite);
  step.object = std::move(role);
  return step;
}

Step variable_step(const Variable& original, const Variable* own, bool overwrite) {
  const Variable variable{.namespace_ = original.namespace_,
                          .path = original.path,
                          .modify_index = own != nullptr ? own->modify_index : 0,
                          .items = original.items};
  Step step{{.kind = "variable", .namespace_ = variable.namespace_, .name = variable.path}, variable};
  if (original.lock)
    step.finding.warnings.emplace_back("its lock stays in Nomad, and excludes nobody in Berth");
  if (variable.items.empty()) {
    step.judge(Verdict::skipped, "it has no items");
  } else if (const Status valid = check_variable(variable); !valid) {
    step.judge(Verdict::refused, valid.error().message);
  } else if (own != nullptr) {
    judge_existing(step, variable.items == own->items, overwrite);
  }
  return step;
}

std::vector<std::string> remarks_on(const Settings& nomad, const Settings& berth) {
  std::vector<std::string> remarks;
  if (nomad.tokens > 0) {
    remarks.push_back(
        fmt::format("Nomad has {}. Tokens are not imported; `berth acl token create` makes new ones",
                    count_of(static_cast<int64_t>(nomad.tokens), "ACL token")));
  }
  if (nomad.auth_methods > 0) {
    remarks.push_back(fmt::format("Nomad has {}. Berth has none, and no binding rules",
                                  count_of(static_cast<int64_t>(nomad.auth_methods), "auth method")));
  }
  if (nomad.has_acls && !berth.has_acls)
    remarks.emplace_back(
        "Nomad has ACLs and Berth has not, so whoever reaches Berth can read what is imported");
  if (nomad.regions.size() > 1) {
    remarks.push_back(
        fmt::format("Nomad has the regions {}. Only one is read, and only its use of volumes is seen",
                    join(nomad.regions, ", ")));
  }
  if (nomad.scheduler && berth.scheduler &&
      without_indexes(*nomad.scheduler) != without_indexes(*berth.scheduler)) {
    remarks.emplace_back(
        "The scheduler's configuration differs, and is not imported; compare `operator scheduler "
        "get-config`");
  }
  return remarks;
}

}  // namespace

Plan plan_settings(const Settings& nomad, const Settings& berth, const Options& options) {
  Plan plan{.remarks = remarks_on(nomad, berth)};
  // Whoever names a job means that job, and not a password that has been changed in Berth since.
  const bool overwrite = options.overwrite && options.jobs.empty();
  const bool would_expose = nomad.has_acls && !berth.has_acls && !options.exposes_variables;
  for (const Namespace& space : nomad.namespaces) {
    plan.steps.push_back(namespace_step(space, berth, overwrite));
  }
  for (const NodePool& pool : nomad.node_pools) {
    if (pool.name != default_node_pool && pool.name != all_node_pools)
      plan.steps.push_back(node_pool_step(pool, berth, overwrite));
  }
  for (const AclPolicy& policy : nomad.policies) {
    plan.steps.push_back(policy_step(policy, berth, overwrite));
  }
  for (const AclRole& role : nomad.roles) {
    plan.steps.push_back(role_step(role, berth, overwrite));
  }
  std::map<std::pair<std::string, std::string>, const Variable*> own_variables;
  for (const Variable& variable : berth.variables) {
    own_variables[{variable.namespace_, variable.path}] = &variable;
  }
  for (const Variable& variable : nomad.variables) {
    Step step = variable_step(variable, own_variables[{variable.namespace_, variable.path}], overwrite);
    if (would_expose && step.finding.verdict == Verdict::import)
      step.judge(Verdict::held, "anyone could read it; turn on Berth's ACLs, or give -expose-variables");
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace berth::importer
