#include "client/held_requests.hpp"

#include <utility>

namespace berth::client {

void HeldRequests::hold(Request request, std::shared_ptr<Responder> responder) {
  auto is_abandoned = std::make_shared<bool>(false);
  responder->on_abandoned([is_abandoned] { *is_abandoned = true; });
  held_.push_back({std::move(request), std::move(responder), std::move(is_abandoned)});
}

void HeldRequests::release_to(const Handler& handler) {
  for (Held& one : std::exchange(held_, {})) {
    if (!*one.is_abandoned) handler(std::move(one.request), std::move(one.responder));
  }
}

}  // namespace berth::client
