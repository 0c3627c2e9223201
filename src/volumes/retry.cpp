#include "volumes/retry.hpp"

#include <algorithm>

namespace berth::volumes {
namespace {

using csi::Code;

constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 20s;

// For what a person must mend. They may do that at the provider, where Berth cannot see it.
constexpr Duration first_long_pause = 10s;
constexpr Duration longest_long_pause = 5min;

Duration doubled(Duration first, int failures, Duration longest) {
  constexpr int most_doublings = 16;
  return std::min(first * (1 << std::clamp(failures - 1, 0, most_doublings)), longest);
}

bool blames_request(Code code) {
  return code == Code::invalid_argument || code == Code::already_exists || code == Code::out_of_range ||
         code == Code::unimplemented;
}

bool blames_rights(Code code) {
  return code == Code::unauthenticated || code == Code::permission_denied;
}

}  // namespace

std::optional<Duration> pause_after(const csi::Failure& failure, int failures, Direction direction) {
  if (csi::is_definite(failure)) {
    if (blames_request(failure.code) && direction == Direction::taking) return std::nullopt;
    if (blames_request(failure.code) || blames_rights(failure.code)) {
      return doubled(first_long_pause, failures, longest_long_pause);
    }
  }
  return doubled(first_pause, failures, longest_pause);
}

}  // namespace berth::volumes
