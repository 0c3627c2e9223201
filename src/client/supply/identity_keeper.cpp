#include "client/supply/identity_keeper.hpp"

#include <algorithm>
#include <utility>

#include "client/server_call.hpp"

namespace berth::client {
namespace {

// A token's times are in whole seconds, so renewing more often gains nothing.
constexpr Duration shortest_identity_use = 500ms;

Result<SignedIdentity> identity_in(const Result<Response>& response) {
  if (!response) return response.error();
  if (response->status != 200) {
    const ErrorKind kind = response->status >= 500 ? ErrorKind::unavailable : ErrorKind::forbidden;
    return make_error(kind, "{}", trim(response->body));
  }
  Result<SignIdentitiesReply> reply = from_json<SignIdentitiesReply>(response->body);
  if (!reply || reply->identities.size() != 1) return failure("the server's answer cannot be read");
  return std::move(reply->identities.front());
}

}  // namespace

std::string vault_identity_name(const Vault& vault) {
  return "vault_" + vault.cluster;
}

std::vector<std::string> identities_needed(const Task& task) {
  std::vector<std::string> names;
  if (task.identity && (task.identity->env || task.identity->file)) names.push_back(task.identity->name);
  for (const WorkloadIdentity& identity : task.identities) {
    if (identity.env || identity.file) names.push_back(identity.name);
  }
  if (task.vault && std::ranges::count(names, vault_identity_name(*task.vault)) == 0)
    names.push_back(vault_identity_name(*task.vault));
  return names;
}

IdentityKeeper::IdentityKeeper(Surroundings around, Wallet& wallet, SignIdentitiesRequest wanted,
                               std::function<void(const Status&)> changed)
    : around_(around), wallet_(wallet), wanted_(std::move(wanted)), changed_(std::move(changed)) {
  for (const std::string& name : wanted_.names) {
    wallet_.contents.identities.contains(name) ? schedule(name) : ask(name);
  }
}

const HeldIdentity* IdentityKeeper::find(const std::string& name) const {
  const auto found = wallet_.contents.identities.find(name);
  if (found == wallet_.contents.identities.end()) return nullptr;
  const HeldIdentity& held = found->second;
  const Duration age = around_.executor().wall_time() - held.asked_at;
  const bool has_expired =
      held.identity.ttl > 0s && age > std::max(held.identity.ttl, 2 * shortest_identity_use);
  return has_expired ? nullptr : &held;
}

void IdentityKeeper::replace(const std::string& name) {
  if (renewals_[name].failures == 0) ask(name);
}

void IdentityKeeper::schedule(const std::string& name) {
  const HeldIdentity& held = wallet_.contents.identities.at(name);
  if (held.identity.ttl <= 0s) return;
  const Duration use = some_part_of(held.identity.ttl, 0.45, 0.55, around_.dependencies.random);
  const Duration age = std::max(around_.executor().wall_time() - held.asked_at, Duration());
  const Duration delay = std::max(std::max(use, shortest_identity_use) - age, Duration());
  renewals_[name].step = around_.executor().after(delay, [this, name] { ask(name); });
}

void IdentityKeeper::ask(const std::string& name) {
  const SignIdentitiesRequest body{wanted_.alloc_id, wanted_.task, {name}};
  Request request{.method = "PUT", .target = std::string(sign_identities_path), .body = to_json(body)};
  const auto done = [this, name, asked_at = around_.executor().wall_time()](
                        const Result<Response>& response) { take(name, asked_at, identity_in(response)); };
  renewals_[name].step = call_server(around_.executor(), around_.server, std::move(request), done);
}

void IdentityKeeper::take(const std::string& name, Timestamp asked_at,
                          const Result<SignedIdentity>& outcome) {
  Renewal& renewal = renewals_.at(name);
  if (!outcome) {
    const Duration pause = pause_after_failures(++renewal.failures, around_.settings.templates.cluster_retry,
                                                around_.dependencies.random);
    renewal.step = around_.executor().after(pause, [this, name] { ask(name); });
    return changed_(outcome.error().within(fmt::format("Cannot get the identity {}", quote(name))));
  }
  renewal.failures = 0;
  wallet_.contents.identities[name] = {outcome->identity, outcome->token, asked_at};
  wallet_.save();
  schedule(name);
  changed_({});
}

}  // namespace berth::client
