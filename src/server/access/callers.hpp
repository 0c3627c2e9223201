#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_set>

#include "acl/caller.hpp"
#include "server/context.hpp"

namespace berth::server {

// Tells from the present state who a token stands for, and what they may do.
class Callers {
 public:
  using Done = std::function<void(Result<acl::Caller>)>;

  explicit Callers(const Context& context) : context_(context) {}

  // `token` is an ACL token's secret, a workload identity, or empty. `done` runs at once, unless there is
  // a signature to check.
  void identify(const std::string& token, Done done);

  acl::Caller of_workload(const JobAcl& workload);
  // Of each distinct task that the node runs.
  std::vector<acl::Rights> hosted_by(const std::string& node_id);

 private:
  struct ParsedPolicy {
    Ref<AclPolicy> source;
    std::optional<acl::Rules> rules;
  };

  Result<acl::Caller> of_token(const std::string& secret);
  Result<acl::Caller> of_claims(const std::string& claims);
  void identify_workload(const std::string& token, Done done);
  acl::Caller with_rules(acl::Caller caller);
  const std::optional<acl::Rules>& rules_of(const Ref<AclPolicy>& policy);

  const Context& context_;
  std::map<std::string, ParsedPolicy> parsed_;  // By name.
  std::unordered_set<std::string> genuine_;     // Identities whose signatures were good.
  Lifetime lifetime_;
};

}  // namespace berth::server
