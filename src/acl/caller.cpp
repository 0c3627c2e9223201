#include "acl/caller.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "model/node_pool.hpp"

namespace berth {
BERTH_DEFINE_JSON(acl::Caller);
BERTH_DEFINE_JSON(acl::Rights);
}  // namespace berth

namespace berth::acl {
namespace {

// "variables:read" is the action "read" on the subject "variables". A namespace's capability has no subject.
struct Deed {
  explicit Deed(std::string_view capability) : action(capability) {
    if (const size_t colon = capability.find(':'); colon != std::string_view::npos) {
      subject = capability.substr(0, colon);
      action = capability.substr(colon + 1);
    }
  }
  bool is_reading() const { return action == "read" || action == "list"; }

  std::string_view subject;
  std::string_view action;
};

template <class Test>
bool any_alternative(std::string_view capability, Test test) {
  for (size_t bar = capability.find('|'); bar != std::string_view::npos; bar = capability.find('|')) {
    if (test(Deed(capability.substr(0, bar)))) return true;
    capability.remove_prefix(bar + 1);
  }
  return test(Deed(capability));
}

bool is_own_path(const JobAcl& workload, std::string_view path) {
  std::string own = "nomad/jobs";
  for (const std::string* part : {&workload.job_id, &workload.group, &workload.task}) {
    if (path == own) return true;
    own.append("/").append(*part);
  }
  return path == own;
}

bool is_useful(const Capabilities* rule) {
  return rule != nullptr && !rule->empty() && !is_denial(rule);
}

bool has_business_in(const Rules& rules, std::string_view namespace_) {
  return is_useful(closest_rule(rules.namespaces, namespace_)) ||
         std::ranges::any_of(rules.variables, [&](const auto& rule) {
           const std::string_view label = rule.first;
           return matches_glob(label.substr(0, label.find(':')), namespace_) && is_useful(&rule.second);
         });
}

// A job in the pool of all nodes could land in any pool.
bool may_use_pool(const Grants& pools, std::string_view name) {
  if (name != all_node_pools) return !is_denial(closest_rule(pools, name));
  return std::ranges::none_of(pools, [](const auto& rule) { return is_denial(&rule.second); });
}

bool allows_deed(const Caller& caller, Deed deed, std::string_view namespace_, std::string_view name) {
  const Rules& rules = caller.rights.rules;
  if (deed.subject.empty()) {
    if (deed.action == "caller") return true;
    if (deed.action == "workload")
      return caller.kind == CallerKind::workload || caller.kind == CallerKind::node;
    return !namespace_.empty() && grants(closest_rule(rules.namespaces, namespace_), deed.action);
  }
  if (deed.subject == "variables") {
    const auto allowed = [&](const Rights& rights) {
      return allows_variable(rights, deed.action, namespace_, name);
    };
    return allowed(caller.rights) || (deed.is_reading() && std::ranges::any_of(caller.hosted, allowed));
  }
  if (deed.subject == "namespace") return !namespace_.empty() && has_business_in(rules, namespace_);
  if (deed.subject == "node_pool" && deed.action == "use") return may_use_pool(rules.node_pools, name);
  if (deed.subject == "node_pool")
    return !name.empty() && grants(closest_rule(rules.node_pools, name), deed.action);
  if (deed.subject == "host_volume") return grants(closest_rule(rules.host_volumes, name), deed.action);
  return grants(closest_rule(rules.cluster, deed.subject), deed.action);
}

bool allows_deed_anywhere(const Caller& caller, Deed deed) {
  const Rules& rules = caller.rights.rules;
  const auto in_any = [&](const Grants& all) {
    return std::ranges::any_of(all, [&](const auto& rule) { return grants(&rule.second, deed.action); });
  };
  if (deed.subject.empty() && in_any(rules.namespaces)) return true;
  if (deed.subject == "variables")
    return in_any(rules.variables) ||
           (deed.is_reading() && (caller.rights.workload || !caller.hosted.empty()));
  if (deed.subject == "namespace") return !rules.namespaces.empty();
  if (deed.subject == "node_pool") return in_any(rules.node_pools);
  return allows_deed(caller, deed, "", "");
}

std::string_view noun_for(CallerKind kind) {
  if (kind == CallerKind::anonymous) return "the request has no token, and the anonymous policy";
  if (kind == CallerKind::workload) return "this workload identity";
  return kind == CallerKind::node ? "this node" : "this token";
}

Error refusal_for(const Caller& caller, const Need& need) {
  if (need.capability == "management") return denial("this needs a management token");
  if (need.capability == "node_pool:use")
    return denial(fmt::format("a node_pool rule denies the use of {}", quote(need.name)));
  std::vector<std::string_view> wanted = split(need.capability, '|');
  std::erase(wanted, "workload");
  std::string reason = fmt::format("{} lacks {}", noun_for(caller.kind), join(wanted, " or "));
  const std::string_view subject = Deed(wanted.front()).subject;
  const bool has_name = subject == "variables" || subject == "node_pool" || subject == "host_volume";
  const bool has_namespace = subject.empty() || subject == "variables" || subject == "namespace";
  if (need.is_discreet) return denial(reason + (has_namespace ? " in the namespace concerned" : ""));
  if (has_name && !need.name.empty()) reason += " on " + quote(need.name);
  if (has_namespace && !need.namespace_.empty()) reason += " in namespace " + quote(need.namespace_);
  return denial(reason);
}

}  // namespace

bool allows_variable(const Rights& rights, std::string_view capability, std::string_view namespace_,
                     std::string_view path) {
  if (namespace_.empty()) return false;
  const std::string label = variable_label(namespace_, path);
  // Only a rule for the very path overrides a task's right to its own variables.
  const bool is_own = rights.workload && rights.workload->namespace_ == namespace_ &&
                      is_own_path(*rights.workload, path) && !rights.rules.variables.contains(label);
  if (is_own && Deed(capability).is_reading()) return true;
  return grants(closest_rule(rights.rules.variables, label), capability);
}

bool allows(const Caller& caller, std::string_view capability, std::string_view namespace_,
            std::string_view name) {
  return caller.kind == CallerKind::management ||
         any_alternative(capability, [&](Deed deed) { return allows_deed(caller, deed, namespace_, name); });
}

bool allows_anywhere(const Caller& caller, std::string_view capability) {
  return caller.kind == CallerKind::management ||
         any_alternative(capability, [&](Deed deed) { return allows_deed_anywhere(caller, deed); });
}

Status check(const Caller& caller, const Needs& needs) {
  for (const Need& need : needs) {
    const bool is_met = need.anywhere ? allows_anywhere(caller, need.capability)
                                      : allows(caller, need.capability, need.namespace_, need.name);
    if (!is_met) return refusal_for(caller, need);
  }
  return {};
}

Error denial(std::string_view reason) {
  return make_error(ErrorKind::forbidden, "Permission denied: {}", reason);
}

}  // namespace berth::acl
