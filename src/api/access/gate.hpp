#pragma once

#include <memory>

#include "api/access/audit.hpp"
#include "api/access/authority.hpp"
#include "api/router.hpp"

namespace berth::api {

// For Router::set_gate(). A call reaches its route only if the caller has what the route needs, and a read
// lasts only for as long as that holds. `audit` may be null.
Gate make_gate(std::shared_ptr<Authority> authority, std::shared_ptr<Audit> audit);

}  // namespace berth::api
