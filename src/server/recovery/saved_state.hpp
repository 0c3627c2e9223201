#pragma once

#include <cstdint>
#include <string_view>

#include "server/context.hpp"
#include "snapshot/archive.hpp"

// The state as a snapshot holds it.
namespace berth::server {

// Gathers references to all of the state as it is now, which need not be durable yet. Fails while a server
// that has just joined has none.
Result<Ref<snapshot::Contents>> capture_state(const Context& context);

struct SavedState {
  store::State state;
  uint64_t index = 0;
};

// From the bytes of a file. Too slow for the executor's thread.
Result<SavedState> read_saved_state(std::string_view file);

}  // namespace berth::server
