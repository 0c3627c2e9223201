#include "client/supply/timing.hpp"

#include <algorithm>

namespace berth::client {
namespace {

// So that a secret that is born expired, as under a wrong clock, is not asked for in a tight loop.
constexpr Duration shortest_term = 1s;

// Vault grants less than before once a lease nears its maximum, and from then on renewing gains nothing.
bool is_worth_renewing(const Lease& lease) {
  return lease.term.kind == LeaseKind::renewable && lease.term.ttl >= lease.full_ttl - lease.full_ttl / 10;
}

Duration age_at_next_step(const Lease& lease, Random& random) {
  const auto& [kind, ttl] = lease.term;
  if (ttl <= 0s) return some_part_of(reread_interval, 0.85, 0.95, random);
  if (kind == LeaseKind::rotating) return saturating_add(Timestamp(ttl), 1s).time_since_epoch();
  if (is_worth_renewing(lease)) return some_part_of(ttl, 0.33, 0.5, random);
  const Duration term = kind == LeaseKind::stored ? std::min(ttl, reread_interval) : ttl;
  return some_part_of(std::max(term, shortest_term), 0.8, 0.9, random);
}

}  // namespace

Duration some_part_of(Duration whole, double least, double most, Random& random) {
  constexpr uint64_t steps = 1 << 20;
  const double fraction = least + (most - least) * static_cast<double>(random.below(steps)) / steps;
  return std::chrono::duration_cast<Duration>(std::max(whole, Duration()) * fraction);
}

Duration pause_after_failures(int failures, const Backoff& backoff, Random& random) {
  Duration pause = backoff.first;
  for (int doubled = 1; doubled < failures && pause < backoff.longest; ++doubled) {
    pause += std::min(pause, backoff.longest - pause);
  }
  return some_part_of(std::min(pause, backoff.longest), 0.75, 1, random);
}

LeaseStep next_step(const Lease& lease, Timestamp now, Random& random) {
  const Duration age = std::max(now - lease.asked_at, Duration());
  return {.renews = lease.term.ttl > 0s && is_worth_renewing(lease),
          .delay = std::max(age_at_next_step(lease, random) - age, Duration())};
}

RenderWait wait_of(const Template& spec, const TemplateSettings& settings) {
  if (!spec.wait) return settings.wait;
  const RenderWait& bounds = settings.wait_bounds;
  const Duration min = std::max(spec.wait->min.value_or(0s), bounds.min);
  const Duration max = spec.wait->max.value_or(4 * std::min(min, Duration::max() / 4));
  return {std::min(min, bounds.max), std::min(std::max(max, min), bounds.max)};
}

}  // namespace berth::client
