#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/supply/wallet.hpp"
#include "client/surroundings.hpp"
#include "model/signed_identity.hpp"

namespace berth::client {

// The identity with which a task logs in to Vault.
std::string vault_identity_name(const Vault& vault);

// Those that the task is shown, or that are used on its behalf.
std::vector<std::string> identities_needed(const Task& task);

// Keeps a task's workload identities in its wallet, and renews each at about half its life.
class IdentityKeeper {
 public:
  // `changed` runs later, after each attempt to have some signed.
  IdentityKeeper(Surroundings around, Wallet& wallet, SignIdentitiesRequest wanted,
                 std::function<void(const Status&)> changed);

  // Null if it is not held, or has expired.
  const HeldIdentity* find(const std::string& name) const;

  // For one that has been refused, as when its key is gone.
  void replace(const std::string& name);

 private:
  void schedule(const std::string& name);
  void ask(const std::string& name);
  void take(const std::string& name, Timestamp asked_at, const Result<SignedIdentity>& outcome);

  struct Renewal {
    int failures = 0;
    Subscription step;
  };

  Surroundings around_;
  Wallet& wallet_;
  SignIdentitiesRequest wanted_;
  std::function<void(const Status&)> changed_;
  std::map<std::string, Renewal> renewals_;
};

}  // namespace berth::client
