#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/credentials.hpp"

// How a node gets the workload identities of its tasks.
namespace berth {

// Taken only on a node's own link, for an allocation of that node that has not ended.
inline constexpr std::string_view sign_identities_path = "/v1/node/identities/sign";

struct SignIdentitiesRequest {
  std::string alloc_id;
  std::string task;
  std::vector<std::string> names;  // "default", those of its blocks, and "vault_CLUSTER" if it uses Vault.
};
BOOST_DESCRIBE_STRUCT(SignIdentitiesRequest, (), (alloc_id, task, names))
BERTH_DECLARE_JSON(SignIdentitiesRequest);

struct SignedIdentity {
  WorkloadIdentity identity;  // The task's block, or else the server's `vault.default_identity`.
  std::string token;
};
BOOST_DESCRIBE_STRUCT(SignedIdentity, (), (identity, token))

struct SignIdentitiesReply {
  std::vector<SignedIdentity> identities;  // In the order of `names`.
};
BOOST_DESCRIBE_STRUCT(SignIdentitiesReply, (), (identities))
BERTH_DECLARE_JSON(SignIdentitiesReply);

}  // namespace berth
