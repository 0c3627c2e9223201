#include "server/access/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "acl/caller.hpp"
#include "server/access/policies.hpp"

namespace berth::server {
namespace {

constexpr size_t longest_token_name = 256;
constexpr Duration one_time_secret_life = 10min;

bool has_secret_shape(std::string_view text) {
  constexpr std::string_view shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(text, shape, [](unsigned char given, char wanted) {
    return wanted == '-' ? given == '-' : std::isxdigit(given) != 0;
  });
}

Status check_token(const AclToken& token) {
  if (token.name.size() > longest_token_name)
    return invalid("a token's name is limited to {} bytes", longest_token_name);
  if (token.type != "client" && token.type != "management")
    return invalid("a token's type is client or management");
  const bool has_links = !token.policies.empty() || !token.roles.empty();
  if (token.type == "client" && !has_links) return invalid("a client token needs a policy or a role");
  if (token.type == "management" && has_links)
    return invalid("a management token takes no policies or roles");
  return {};
}

Status link_roles(const store::State& state, AclToken& token) {
  List<AclRoleLink> links;
  for (const AclRoleLink& link : token.roles) {
    const Ref<AclRole> role =
        link.id.empty() ? find_role_by_name(state, link.name) : state.find<AclRole>(link.id);
    if (!role) return invalid("cannot find role {}", quote(link.id.empty() ? link.name : link.id));
    if (std::ranges::count(links, role->id, &AclRoleLink::id) == 0) links.push_back({role->id, role->name});
  }
  token.roles = std::move(links);
  return {};
}

Status set_expiry(AclToken& token, const AclSettings& settings) {
  const Duration ttl = token.expiration_ttl.length;
  if (ttl != 0s && token.expiration_time)
    return invalid("give a token either ExpirationTTL or ExpirationTime");
  if (ttl != 0s) token.expiration_time = saturating_add(token.create_time, std::max(ttl, Duration()));
  if (!token.expiration_time) return {};
  if (*token.expiration_time >= saturating_add(token.create_time, settings.min_token_life) &&
      *token.expiration_time <= saturating_add(token.create_time, settings.max_token_life))
    return {};
  return invalid(
      "a token that expires must last from {} to {}; see acl.token_min_expiration_ttl and "
      "acl.token_max_expiration_ttl",
      format_duration(settings.min_token_life), format_duration(settings.max_token_life));
}

Result<Ref<AclToken>> create_token(Edit& edit, AclToken token, std::string secret) {
  token.accessor_id = edit.new_id();
  token.secret_id = secret.empty() ? edit.new_id() : std::move(secret);
  token.create_time = edit.now();
  token.create_index = 0;
  token.one_time_secret.clear();
  if (Status valid = set_expiry(token, edit.settings().acl); !valid) return valid.error();
  return edit.put(std::move(token));
}

Result<Ref<AclToken>> update_token(Edit& edit, AclToken wish) {
  const Ref<AclToken> stored = edit.state().find<AclToken>(wish.accessor_id);
  if (!stored) return invalid("cannot find a token with that accessor ID");
  if (wish.global != stored->global) return invalid("whether a token is global cannot be changed");
  const Duration ttl = wish.expiration_ttl.length;
  if ((ttl != 0s && ttl != stored->expiration_ttl.length) ||
      (wish.expiration_time && wish.expiration_time != stored->expiration_time))
    return invalid("a token's expiry cannot be changed");
  AclToken token = *stored;
  token.name = std::move(wish.name);
  token.type = std::move(wish.type);
  token.policies = std::move(wish.policies);
  token.roles = std::move(wish.roles);
  return edit.put(std::move(token));
}

}  // namespace

Result<Ref<AclToken>> bootstrap_acls(Edit& edit, std::string secret) {
  if (!secret.empty() && !has_secret_shape(secret)) return invalid("the bootstrap token must be a UUID");
  const Ref<store::Cluster> stored = edit.state().find<store::Cluster>(key_of(store::Cluster{}));
  if (!stored) return failure("the server cannot store anything yet");
  if (const uint64_t done_at = stored->acl_bootstrap_index; done_at != 0) {
    const auto& read_reset = edit.settings().acl.read_bootstrap_reset;
    if (!read_reset || trim(read_reset()) != std::to_string(done_at))
      return invalid("ACL bootstrap already done (reset index: {})", done_at);
  }
  // Two tokens cannot share a secret.
  if (const Ref<AclToken> twin = edit.state().token_with_secret(secret)) edit.erase(twin);
  store::Cluster cluster = *stored;
  cluster.acl_bootstrap_index = edit.index();
  edit.put(std::move(cluster));
  return create_token(edit, {.name = "Bootstrap Token", .type = "management", .global = true},
                      std::move(secret));
}

Result<Ref<AclToken>> apply_token(Edit& edit, AclToken wish) {
  if (Status valid = check_token(wish); !valid) return valid.error();
  if (Status linked = link_roles(edit.state(), wish); !linked) return linked.error();
  if (wish.accessor_id.empty()) return create_token(edit, std::move(wish), "");
  return update_token(edit, std::move(wish));
}

Ref<AclToken> issue_one_time_secret(Edit& edit, AclToken token) {
  token.one_time_secret = edit.new_id();
  token.one_time_expiry = edit.now() + one_time_secret_life;
  return edit.put(std::move(token));
}

Result<Ref<AclToken>> redeem_one_time_secret(Edit& edit, std::string_view secret) {
  for (const auto& [id, stored] : edit.state().table<AclToken>().rows()) {
    if (secret.empty() || stored->one_time_secret != secret) continue;
    if (stored->one_time_expiry <= edit.now() || has_expired(*stored, edit.now())) break;
    AclToken token = *stored;
    token.one_time_secret.clear();
    return edit.put(std::move(token));
  }
  return acl::denial("the one-time token is unknown, used or expired");
}

void collect_tokens(Edit& edit, Duration keep) {
  for (const Ref<AclToken>& token : edit.state().table<AclToken>().with_prefix("")) {
    if (has_expired(*token, edit.now() - keep)) edit.erase(token);
  }
}

AclToken as_it_stands(const store::State& state, AclToken token) {
  std::erase_if(token.roles, [&](const AclRoleLink& link) { return !state.find<AclRole>(link.id); });
  for (AclRoleLink& link : token.roles) {
    link.name = state.find<AclRole>(link.id)->name;
  }
  return token;
}

}  // namespace berth::server
