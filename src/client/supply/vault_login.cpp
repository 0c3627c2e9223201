#include "client/supply/vault_login.hpp"

#include <utility>

#include "client/vault_service.hpp"

namespace berth::client {
namespace {

constexpr Duration pause_between_doubts = 30s;
// Now and then Vault is offered a new identity, in case the fault is the old one's.
constexpr int refusals_per_identity = 8;

}  // namespace

VaultLogin::VaultLogin(Surroundings around, Wallet& wallet, IdentityKeeper& identities, Vault block,
                       std::string namespace_, std::function<void(const Status&)> changed)
    : around_(around),
      wallet_(wallet),
      identities_(identities),
      block_(std::move(block)),
      namespace_(std::move(namespace_)),
      changed_(std::move(changed)) {
  wallet_.contents.vault ? schedule() : log_in();
}

bool VaultLogin::has_token() const {
  const std::optional<HeldToken>& held = wallet_.contents.vault;
  if (!held || is_revoked_) return false;
  // While Vault or the servers are away, a task does better with the secrets that it has than not running at
  // all.
  return !held->lease.has_ended(around_.executor().wall_time()) || failures_ > 0 || awaits_identity_;
}

void VaultLogin::resume() {
  if (awaits_identity_) log_in();
}

void VaultLogin::refresh() {
  if (is_idle_ && !has_token()) log_in();
}

void VaultLogin::doubt() {
  const Instant now = around_.executor().now();
  if (!is_idle_ || is_left_to_expire() || (doubted_at_ && now - *doubted_at_ < pause_between_doubts)) return;
  doubted_at_ = now;
  renew();
}

bool VaultLogin::is_left_to_expire() const {
  const Lease& lease = wallet_.contents.vault->lease;
  return block_.allow_token_expiration.value_or(false) || lease.term.kind != LeaseKind::renewable ||
         lease.full_ttl <= 0s;
}

void VaultLogin::schedule() {
  is_idle_ = true;
  failures_ = 0;
  if (is_left_to_expire()) return;
  const LeaseStep next =
      next_step(wallet_.contents.vault->lease, around_.executor().wall_time(), around_.dependencies.random);
  step_ = around_.executor().after(next.delay, [this, next] { next.renews ? renew() : log_in(); });
}

void VaultLogin::log_in() {
  is_idle_ = false;
  const HeldIdentity* const identity = identities_.find(vault_identity_name(block_));
  awaits_identity_ = identity == nullptr;
  if (awaits_identity_) return;

  const auto done = [this, asked_at = around_.executor().wall_time()](const Result<VaultToken>& granted) {
    if (!granted) {
      const bool is_refused = granted.error().kind != ErrorKind::unavailable;
      if (is_refused && (failures_ + 1) % refusals_per_identity == 0)
        identities_.replace(vault_identity_name(block_));
      return retry(&VaultLogin::log_in, granted.error().within("Cannot log in to Vault"));
    }
    wallet_.contents.vault = {granted->token, {asked_at, granted->term, granted->term.ttl}};
    wallet_.save();
    is_revoked_ = false;
    schedule();
    changed_({});
  };
  step_ = around_.dependencies.vault->log_in(namespace_, block_.role, identity->token, done);
}

void VaultLogin::renew() {
  is_idle_ = false;
  const auto done = [this, asked_at = around_.executor().wall_time()](const Result<Term>& term) {
    if (!term && term.error().kind == ErrorKind::unavailable)
      return retry(&VaultLogin::renew, term.error().within("Cannot renew the Vault token"));
    if (!term) {
      is_revoked_ = true;
      return log_in();
    }
    // What Vault renews is renewable, and with no time left it is due to be replaced at once.
    Lease& lease = wallet_.contents.vault->lease;
    lease = lease.renewed(asked_at, {LeaseKind::renewable, std::max<Duration>(term->ttl, 1ms)});
    wallet_.save();
    schedule();
    changed_({});
  };
  step_ = around_.dependencies.vault->renew_token({wallet_.contents.vault->token, namespace_}, done);
}

void VaultLogin::retry(void (VaultLogin::*step)(), const Error& why) {
  const Duration pause =
      pause_after_failures(++failures_, around_.settings.templates.vault_retry, around_.dependencies.random);
  step_ = around_.executor().after(pause, [this, step] { (this->*step)(); });
  changed_(why);
}

}  // namespace berth::client
