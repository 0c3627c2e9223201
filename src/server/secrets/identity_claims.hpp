#pragma once

#include <string>

#include "model/signed_identity.hpp"
#include "server/settings.hpp"
#include "store/state.hpp"

// What a workload identity says, and for how long that holds.
namespace berth::server {

// One identity of one task, before it is signed.
struct IdentityDraft {
  WorkloadIdentity identity;
  std::string claims;  // JSON.
};

struct Issuance {
  const Settings& settings;
  Timestamp now;
  std::string token_id;
};

Result<IdentityDraft> draft_identity(const Issuance& issuance, const Node& node, const Allocation& alloc,
                                     const std::string& task_name, const std::string& name);

// For claims whose signature is good: whether they hold now.
Status check_claims(const store::State& state, const Settings& settings, Timestamp now,
                    std::string_view claims);

}  // namespace berth::server
