#pragma once

#include <functional>
#include <string>

#include "acl/caller.hpp"
#include "api/access/demands.hpp"
#include "api/router.hpp"
#include "runtime/lifetime.hpp"

namespace berth::api {

// What an agent knows of its callers: a server from its state, and a client from its server.
class Authority {
 public:
  using Identified = std::function<void(Result<Ref<acl::Caller>>)>;

  virtual ~Authority() = default;

  virtual bool is_enforcing() const = 0;
  // `done` may run at once. It never runs once this object is gone.
  virtual void identify(const Request& request, Identified done) = 0;
  virtual Whereabouts whereabouts() const = 0;
  // For a call that has its caller.
  virtual Status authorize(const Route& route, const Call& call) const = 0;
  // `changed` runs once, later, when identify() may have another answer.
  virtual Subscription watch(const acl::Caller& caller, std::function<void()> changed) = 0;
};

// From X-Nomad-Token or "Authorization: Bearer". Empty if there is none.
std::string presented_token(const Headers& headers);

}  // namespace berth::api
