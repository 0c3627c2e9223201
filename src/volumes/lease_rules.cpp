#include "volumes/lease_rules.hpp"

#include <algorithm>

namespace berth::volumes {

bool is_exclusive(std::string_view access_mode, bool read_only) {
  return access_mode == "multi-node-single-writer" ? !read_only : !access_mode.starts_with("multi-node-");
}

bool has_exclusive_volume(const Allocation& alloc) {
  return std::ranges::any_of(group_of(alloc).volumes, [](const auto& entry) {
    const VolumeRequest& request = entry.second;
    return request.type == "csi" && is_exclusive(request.access_mode, request.read_only);
  });
}

bool binds(const LeaseTerms& terms, const std::string& alloc_id) {
  return !terms.vouchers.empty() && !terms.exemptions.contains(alloc_id);
}

bool is_majority(size_t count, const LeaseTerms& terms) {
  return count * 2 > terms.vouchers.size();
}

Duration renewed_until(Duration until, Duration asked_at, const LeaseTerms& terms) {
  return std::max(until, asked_at + terms.length);
}

Duration until_after_accepting(Duration until, Duration now, const LeaseTerms& terms) {
  return std::min(until, now + terms.length);
}

bool needs_vouching(Duration until, Duration now, const LeaseTerms& terms) {
  return until - now <= terms.length * 3 / 4;
}

Duration time_to_look_for_renewal(const LeaseTerms& terms) {
  return std::max<Duration>(terms.allowance, 3s);
}

Duration time_to_stop(Duration until, Duration now, const LeaseTerms& terms) {
  const bool was_away = now - until > terms.allowance / 2;
  return was_away ? now + time_to_look_for_renewal(terms) : until;
}

Duration time_to_freeze(Duration until, const LeaseTerms& terms) {
  return until + terms.allowance;
}

const Ward* enrolment_of(const std::vector<Ward>& wards, const std::string& node_id, uint64_t epoch) {
  const auto found = std::ranges::find(wards, node_id, &Ward::node_id);
  return found != wards.end() && found->epoch == epoch ? &*found : nullptr;
}

Duration silence_of(std::optional<Instant> last_vouched, Instant started, Instant now) {
  return now - last_vouched.value_or(started);
}

}  // namespace berth::volumes
