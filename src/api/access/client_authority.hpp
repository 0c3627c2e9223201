#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/access/authority.hpp"
#include "model/allocation.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// While no server answers, what one last said of a token holds for this much longer, so that an operator
// can still read logs. A node that is cut off cannot learn of a deletion, so it is not for ever.
inline constexpr Duration outage_grace = 10min;

struct ClientAuthoritySetup {
  Handler server;
  Duration token_ttl = 30s;  // For how long a server's word is good.
  std::function<bool()> is_enforcing;
  std::function<Ref<Allocation>(const std::string& id)> find_allocation;
};

// For an agent that is no server. It asks its server what each token allows.
std::shared_ptr<Authority> client_authority(Executor& executor, ClientAuthoritySetup setup);

}  // namespace berth::api
