#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "acl/rules.hpp"
#include "model/acl.hpp"

// Who asks, and whether they may.
namespace berth::acl {

struct Rights {
  Rules rules;
  std::optional<JobAcl> workload;  // It reads its own variables and all services, with no rule for them.
};
BOOST_DESCRIBE_STRUCT(Rights, (), (rules, workload))

enum class CallerKind : uint8_t { anonymous, client, management, workload, node };
BOOST_DESCRIBE_ENUM(CallerKind, anonymous, client, management, workload, node)

// Holds no secret. The default value may do nothing.
struct Caller {
  CallerKind kind = CallerKind::anonymous;
  std::string id;  // A token's accessor, a workload's allocation, or the node.
  std::string name;
  std::vector<std::string> policies;  // By name, with those of its roles.
  std::vector<std::string> roles;     // By ID.
  std::optional<Timestamp> expires;
  Rights rights;
  std::vector<Rights> hosted;  // A node reads the variables that any of its tasks may.
};
BOOST_DESCRIBE_STRUCT(Caller, (), (kind, id, name, policies, roles, expires, rights, hosted))

// A server tells a client agent here what the token of a request allows, and a node what a task may do.
inline constexpr std::string_view caller_path = "/v1/acl/caller";
inline constexpr std::string_view workload_rights_path = "/v1/acl/workload";

// Besides a namespace's capabilities, such as "read-job", there are these:
//
//   "node:read", "operator:keyring-rotate"    a rule for the whole cluster, and a capability of it
//   "variables:read", "node_pool:write",      the same for the thing that `name` names
//   "host_volume:mount-readonly"
//   "node_pool:use"                           no rule denies that pool
//   "namespace:any"                           something in the namespace is allowed
//   "workload"                                a workload identity, or a node on behalf of its tasks
//   "caller"                                  anybody, unless their token is bad
//   "management"                              a management token, which also has all the others
struct Need {
  std::string capability;  // "a|b" is met by either.
  std::string namespace_;
  std::string name;
  bool anywhere = false;     // Any namespace or name will do.
  bool is_discreet = false;  // The caller did not give the namespace or name, so a refusal must not.
};
using Needs = std::vector<Need>;

bool allows(const Caller& caller, std::string_view capability, std::string_view namespace_ = "",
            std::string_view name = "");
bool allows_anywhere(const Caller& caller, std::string_view capability);
bool allows_variable(const Rights& rights, std::string_view capability, std::string_view namespace_,
                     std::string_view path);

// The refusal names the first need that is not met.
Status check(const Caller& caller, const Needs& needs);

// Nomad's tools look for the words that this starts with.
Error denial(std::string_view reason);

}  // namespace berth::acl

namespace berth {
BERTH_DECLARE_JSON(acl::Caller);
BERTH_DECLARE_JSON(acl::Rights);
}  // namespace berth
