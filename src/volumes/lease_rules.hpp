#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/allocation.hpp"
#include "model/lease.hpp"

// What a lease binds, and how its node keeps it. A node's times count from its boot, sleep included.
namespace berth::volumes {

// Whether a use of a volume keeps the same use from every other node.
bool is_exclusive(std::string_view access_mode, bool read_only);
// That never changes.
bool has_exclusive_volume(const Allocation& alloc);

// For an allocation with an exclusive volume.
bool binds(const LeaseTerms& terms, const std::string& alloc_id);

bool is_majority(size_t count, const LeaseTerms& terms);

// From when the node asked, since the answer may have been long on its way.
Duration renewed_until(Duration until, Duration asked_at, const LeaseTerms& terms);

// Accepting counts as a renewal under the new terms, so nothing from the old ones may last longer.
Duration until_after_accepting(Duration until, Duration now, const LeaseTerms& terms);

// Whether the leader has been silent for long enough that the vouchers are asked.
bool needs_vouching(Duration until, Duration now, const LeaseTerms& terms);

// When the agent stops the tasks, if it finds the lease over at `now`. One that was away looks for a renewal
// first, since the shims hold the tasks meanwhile.
Duration time_to_stop(Duration until, Duration now, const LeaseTerms& terms);
Duration time_to_look_for_renewal(const LeaseTerms& terms);

Duration time_to_freeze(Duration until, const LeaseTerms& terms);

// Null unless the voucher is enrolled for just that epoch.
const Ward* enrolment_of(const std::vector<Ward>& wards, const std::string& node_id, uint64_t epoch);

// How long ago a voucher last vouched. It may have done so just before it `started`.
Duration silence_of(std::optional<Instant> last_vouched, Instant started, Instant now);

}  // namespace berth::volumes
