#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/supply/identity_keeper.hpp"
#include "client/supply/wallet.hpp"
#include "client/surroundings.hpp"
#include "model/credentials.hpp"

namespace berth::client {

// Keeps a task's Vault token in its wallet: renews it while Vault lets it, and logs in again before it ends.
// The old token stays until there is a new one.
class VaultLogin {
 public:
  // `changed` runs later, after each call to Vault.
  VaultLogin(Surroundings around, Wallet& wallet, IdentityKeeper& identities, Vault block,
             std::string namespace_, std::function<void(const Status&)> changed);

  // Whether a task may start with the one that is held.
  bool has_token() const;
  bool is_revoked() const { return is_revoked_; }

  // Call it when the identities have changed.
  void resume();
  // Call it before a start: a token that was left to expire is replaced.
  void refresh();
  // Call it when Vault has denied something, which is all that it says of a revoked token.
  void doubt();

 private:
  bool is_left_to_expire() const;
  void schedule();
  void log_in();
  void renew();
  void retry(void (VaultLogin::*step)(), const Error& why);

  Surroundings around_;
  Wallet& wallet_;
  IdentityKeeper& identities_;
  Vault block_;
  std::string namespace_;
  std::function<void(const Status&)> changed_;

  bool is_idle_ = false;  // No call is under way, or has failed.
  bool awaits_identity_ = false;
  bool is_revoked_ = false;
  int failures_ = 0;
  std::optional<Instant> doubted_at_;
  Subscription step_;
};

}  // namespace berth::client
