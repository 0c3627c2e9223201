#pragma once

#include <string>

#include "server/edit.hpp"

// Operations on ACL tokens. No error shows a secret.
namespace berth::server {

inline constexpr std::string_view bootstrap_reset_file = "acl-bootstrap-reset";

// Makes the first management token, with `secret` unless that is empty.
Result<Ref<AclToken>> bootstrap_acls(Edit& edit, std::string secret);

// One without an accessor ID is new.
Result<Ref<AclToken>> apply_token(Edit& edit, AclToken wish);

// Gives the token a one-time secret, in place of any that it had.
Ref<AclToken> issue_one_time_secret(Edit& edit, AclToken token);
Result<Ref<AclToken>> redeem_one_time_secret(Edit& edit, std::string_view secret);

// Removes those that have been expired for as long as `keep`.
void collect_tokens(Edit& edit, Duration keep);

// With its roles under their present names, and without those that have since been deleted.
AclToken as_it_stands(const store::State& state, AclToken token);

}  // namespace berth::server
