#pragma once

#include <functional>

#include "server/recovery/saved_state.hpp"
#include "server/server.hpp"

// Both functions are for a leader, and make one change set whose index is above any that a client or an API
// caller can have seen. They end its term and begin another, so neither may be called from a controller or a
// client's link. `done` runs once the change is durable, or with the reason why it was not made.
namespace berth::server {

// Replaces the whole state.
void restore(Server& server, SavedState saved, std::function<void(Status)> done);

// For a state that may be behind what clients have seen, as after recovery from lost quorum: treats it as
// if it had just been restored.
void reincarnate(Server& server, std::function<void(Status)> done);

}  // namespace berth::server
