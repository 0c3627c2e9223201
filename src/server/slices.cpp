#include "server/slices.hpp"

#include <utility>

namespace berth::server {

void SlicedWork::wake() {
  if (!std::exchange(awake_, true)) executor_.post(lifetime_.guard([this] { run_slice(); }));
}

void SlicedWork::run_slice() {
  constexpr Duration longest_slice = 5ms;
  constexpr int most_steps = 256;  // For a simulated clock, which stands still meanwhile.
  const Instant end = executor_.now() + longest_slice;
  bool more = true;
  for (int steps = 0; more && steps < most_steps && executor_.now() < end; ++steps) {
    try {
      more = step_();
    } catch (...) {
      awake_ = false;  // Or it could never be woken again.
      throw;
    }
  }
  awake_ = more;
  if (more) executor_.post_behind_input(lifetime_.guard([this] { run_slice(); }));
}

}  // namespace berth::server
