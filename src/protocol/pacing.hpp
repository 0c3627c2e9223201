#pragma once

#include <cstddef>

#include "base/random.hpp"
#include "base/time.hpp"

// When a client speaks to its server, and how long it waits for it.
namespace berth::protocol {

// How long an answer may take. It doubles after each silence, so that a slow link gets its chance.
inline constexpr Duration least_patience = 3s;
Duration patience_after_silence(Duration patience);

Duration heartbeat_interval(Duration ttl);

// After every server has been tried in vain that many times.
Duration redial_pause(size_t rounds, Random& random);

}  // namespace berth::protocol
