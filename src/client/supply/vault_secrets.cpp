#include "client/supply/vault_secrets.hpp"

#include <algorithm>
#include <utility>

#include "base/json.hpp"
#include "client/vault_service.hpp"

namespace berth::client {
namespace {

const char* verb_of(tmpl::Source source) {
  if (source == tmpl::Source::vault_certificate) return "certify";
  if (source == tmpl::Source::vault_write) return "write";
  return source == tmpl::Source::vault_list ? "list" : "read";
}

// Part of the wallet's format.
std::string wallet_key(const tmpl::Query& query) {
  std::string key = fmt::format("{} {}?", verb_of(query.source), percent_encode(query.path));
  for (const auto& [name, value] : query.parameters) {
    key += fmt::format("{}={}&", percent_encode(name), percent_encode(value));
  }
  return key + " " + query.body;
}

}  // namespace

Subscription VaultSecrets::follow(const tmpl::Query& query, Listener listener) {
  const auto [lookup, is_new] = lookups_.try_emplace(query, Lookup{.listener = std::move(listener)});
  BERTH_ASSERT(is_new);
  lookup->second.step = around_.executor().after(0s, [this, lookup] { begin(lookup); });
  // The wallet is not saved here, since this also runs when the agent stops.
  return Subscription([this, lookup] {
    wallet_.contents.secrets.erase(wallet_key(lookup->first));
    lookups_.erase(lookup);
  });
}

void VaultSecrets::replace_leases() {
  for (auto lookup = lookups_.begin(); lookup != lookups_.end(); ++lookup) {
    const auto held = wallet_.contents.secrets.find(wallet_key(lookup->first));
    const bool is_held = held != wallet_.contents.secrets.end();
    if (lookup->second.failures > 0 || (is_held && is_orphan(held->second))) replace(lookup);
  }
}

void VaultSecrets::replace_all() {
  for (auto lookup = lookups_.begin(); lookup != lookups_.end(); ++lookup) {
    replace(lookup);
  }
}

void VaultSecrets::replace(Lookups::iterator lookup) {
  if (around_.dependencies.vault == nullptr) return;
  lookup->second.is_replacing = true;
  fetch(lookup);
}

bool VaultSecrets::is_replacing() const {
  return std::ranges::any_of(lookups_, [](const auto& lookup) { return lookup.second.is_replacing; });
}

VaultCaller VaultSecrets::caller() const {
  return {wallet_.contents.vault ? wallet_.contents.vault->token : "", namespace_};
}

bool VaultSecrets::is_orphan(const HeldSecret& secret) const {
  return (!secret.lease_id.empty() || !secret.token.empty()) && secret.issued_to != caller().token;
}

void VaultSecrets::begin(Lookups::iterator lookup) {
  if (around_.dependencies.vault == nullptr)
    return lookup->second.listener(invalid("this node's configuration does not enable Vault"));
  const auto held = wallet_.contents.secrets.find(wallet_key(lookup->first));
  if (held == wallet_.contents.secrets.end() || is_orphan(held->second) ||
      held->second.lease.has_ended(around_.executor().wall_time())) {
    return fetch(lookup);
  }
  schedule(lookup, held->second.lease);
  lookup->second.listener(share(tmpl::Answer{true, held->second.body}));
}

void VaultSecrets::schedule(Lookups::iterator lookup, const Lease& lease) {
  lookup->second.failures = 0;
  const LeaseStep next = next_step(lease, around_.executor().wall_time(), around_.dependencies.random);
  lookup->second.step = around_.executor().after(
      next.delay, [this, lookup, next] { next.renews ? renew(lookup) : fetch(lookup); });
}

void VaultSecrets::fetch(Lookups::iterator lookup) {
  const auto done = [this, lookup, asker = caller(),
                     asked_at = around_.executor().wall_time()](Result<VaultSecret> secret) {
    take(lookup, asker, asked_at, std::move(secret));
    if (std::exchange(lookup->second.is_replacing, false)) callbacks_.replaced();
  };
  lookup->second.step = around_.dependencies.vault->fetch(caller(), lookup->first, done);
}

void VaultSecrets::take(Lookups::iterator lookup, const VaultCaller& asker, Timestamp asked_at,
                        Result<VaultSecret> secret) {
  if (!secret) {
    Error why = secret.error();
    if (why.kind == ErrorKind::forbidden) callbacks_.denied();
    if (why.kind == ErrorKind::forbidden && asker.token.empty())
      why.message += "; the task has no vault block";
    retry(lookup, &VaultSecrets::fetch);
    return lookup->second.listener(why);
  }

  const Lease lease{asked_at, secret->term, secret->term.ttl};
  const bool is_list = lookup->first.source == tmpl::Source::vault_list;
  secret->answer.found || is_list ? schedule(lookup, lease) : retry(lookup, &VaultSecrets::fetch);
  if (secret->answer.found && secret->term.kind != LeaseKind::stored) {
    const HeldSecret& held = wallet_.contents.secrets[wallet_key(lookup->first)] = {
        secret->answer.body, lease, secret->lease_id, secret->token, asker.token};
    wallet_.save();
    if (is_orphan(held))
      lookup->second.step = around_.executor().after(0s, [this, lookup] { fetch(lookup); });
  }
  lookup->second.listener(share(std::move(secret->answer)));
}

void VaultSecrets::renew(Lookups::iterator lookup) {
  const std::string key = wallet_key(lookup->first);
  const auto done = [this, lookup, key, asked_at = around_.executor().wall_time()](const Result<Term>& term) {
    if (!term && term.error().kind == ErrorKind::unavailable) return retry(lookup, &VaultSecrets::renew);
    if (!term || term->ttl <= 0s) return fetch(lookup);
    Lease& lease = wallet_.contents.secrets.at(key).lease;
    lease = lease.renewed(asked_at, *term);
    wallet_.save();
    schedule(lookup, lease);
  };
  const HeldSecret& held = wallet_.contents.secrets.at(key);
  VaultService& vault = *around_.dependencies.vault;
  lookup->second.step = held.token.empty()
                            ? vault.renew_lease(caller(), held.lease_id, held.lease.full_ttl, done)
                            : vault.renew_token({held.token, namespace_}, done);
}

void VaultSecrets::retry(Lookups::iterator lookup, void (VaultSecrets::*step)(Lookups::iterator)) {
  const Duration pause = pause_after_failures(
      ++lookup->second.failures, around_.settings.templates.vault_retry, around_.dependencies.random);
  lookup->second.step = around_.executor().after(pause, [this, lookup, step] { (this->*step)(lookup); });
}

}  // namespace berth::client
