#pragma once

#include <functional>
#include <string>

#include "api/router.hpp"
#include "model/allocation.hpp"

namespace berth::store {
class State;
}

namespace berth::api {

// Where the things that calls name are looked up.
struct Whereabouts {
  std::function<Ref<Allocation>(const std::string& id)> find_allocation;
  const store::State* state = nullptr;  // Only on a server.
};

// For a route that finds its object by ID, whatever ?namespace says. Empty for any other.
std::string namespace_of_object(const Route& route, const Call& call, const Whereabouts& whereabouts);

// Whether the caller has the route's capability for what the call is about, and all else that the call needs.
// A namespace's capability on a route whose subject is not known here is refused.
Status check_access(const Route& route, const Call& call, const Whereabouts& whereabouts);

}  // namespace berth::api
