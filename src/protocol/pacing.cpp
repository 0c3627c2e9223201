#include "protocol/pacing.hpp"

#include <algorithm>

namespace berth::protocol {
namespace {

constexpr Duration most_patience = 24s;

constexpr int heartbeats_per_ttl = 4;
constexpr Duration min_heartbeat_interval = 10ms;
constexpr Duration max_heartbeat_interval = 30s;

constexpr Duration first_redial_pause = 20ms;
constexpr Duration max_redial_pause = 1s;

}  // namespace

Duration patience_after_silence(Duration patience) {
  return std::min(patience * 2, most_patience);
}

Duration heartbeat_interval(Duration ttl) {
  return std::clamp(ttl / heartbeats_per_ttl, min_heartbeat_interval, max_heartbeat_interval);
}

Duration redial_pause(size_t rounds, Random& random) {
  constexpr size_t most_doublings = 16;
  const Duration ceiling =
      std::min(first_redial_pause * (1 << std::min(rounds, most_doublings)), max_redial_pause);
  return ceiling - Duration(random.below(static_cast<uint64_t>(ceiling.count() / 2)));
}

}  // namespace berth::protocol
