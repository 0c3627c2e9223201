#pragma once

#include <string>

#include "server/edit.hpp"

// Operations on ACL policies and roles.
namespace berth::server {

Status apply_policy(Edit& edit, AclPolicy policy);

// One without an ID is new.
Result<Ref<AclRole>> apply_role(Edit& edit, AclRole role);

// Null if there is none.
Ref<AclRole> find_role_by_name(const store::State& state, std::string_view name);

// Without the policies that have since been deleted.
AclRole as_it_stands(const store::State& state, AclRole role);

}  // namespace berth::server
