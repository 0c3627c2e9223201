#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

// Policies, roles and tokens as they are stored and shown. What they allow is decided in acl/.
namespace berth {

inline constexpr std::string_view anonymous_policy = "anonymous";

// One task or, where the later fields are empty, all those of a group, a job or a namespace.
struct JobAcl {
  std::string namespace_;
  std::string job_id;
  std::string group;
  std::string task;

  auto operator<=>(const JobAcl&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobAcl, (), (namespace_, job_id, group, task))

struct AclPolicy {
  std::string name;
  std::string description;
  std::string rules;
  std::optional<JobAcl> job_acl;  // The workload identities that have it.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(AclPolicy, (), (name, description, rules, job_acl, create_index, modify_index))
BERTH_DECLARE_JSON(AclPolicy);

struct AclPolicyStub {
  std::string name;
  std::string description;
  std::optional<JobAcl> job_acl;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(AclPolicyStub, (), (name, description, job_acl, create_index, modify_index))

struct AclPolicyLink {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(AclPolicyLink, (), (name))

struct AclRole {
  std::string id;
  std::string name;
  std::string description;
  List<AclPolicyLink> policies;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(AclRole, (), (id, name, description, policies, create_index, modify_index))
BERTH_DECLARE_JSON(AclRole);

// A request may give either. Only the ID counts once it is stored.
struct AclRoleLink {
  std::string id;
  std::string name;
};
BOOST_DESCRIBE_STRUCT(AclRoleLink, (), (id, name))

// In JSON as in "1h0m0s", or "" for none. A number of nanoseconds is read too.
struct TokenLifetime {
  Duration length{};
};
void write_custom_json(JsonWriter& out, const TokenLifetime& lifetime);
void read_custom_json(JsonNode node, TokenLifetime& lifetime);

struct AclToken {
  std::string accessor_id;
  std::string secret_id;
  std::string name;
  std::string type;  // "client" or "management".
  StringList policies;
  List<AclRoleLink> roles;
  bool global = false;
  Timestamp create_time;
  std::optional<Timestamp> expiration_time;
  TokenLifetime expiration_ttl;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  std::string one_time_secret;  // It can be exchanged for the token, once.
  Timestamp one_time_expiry;
  std::string sealed_with;  // The root key that encrypts the stored record.
};
BOOST_DESCRIBE_STRUCT(AclToken, (),
                      (accessor_id, secret_id, name, type, policies, roles, global, create_time,
                       expiration_time, expiration_ttl, create_index, modify_index, one_time_secret,
                       one_time_expiry, sealed_with))
BERTH_FIELD(AclToken, secret_id, .omit_empty = true)
BERTH_FIELD(AclToken, one_time_secret, .internal = true)
BERTH_FIELD(AclToken, one_time_expiry, .internal = true)
BERTH_FIELD(AclToken, sealed_with, .internal = true)
BERTH_DECLARE_JSON(AclToken);

struct BootstrapRequest {
  std::string bootstrap_secret;
};
BOOST_DESCRIBE_STRUCT(BootstrapRequest, (), (bootstrap_secret))

inline bool has_expired(const AclToken& token, Timestamp now) {
  return token.expiration_time && *token.expiration_time <= now;
}

}  // namespace berth
