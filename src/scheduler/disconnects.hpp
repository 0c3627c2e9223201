#pragma once

#include <optional>

#include "scheduler/changes.hpp"
#include "scheduler/csi_room.hpp"
#include "store/state.hpp"

// What the `disconnect` block makes of allocations whose node is silent, and of their return.
namespace berth::scheduler {

enum class Contact { kept, unknown, lost };

// For an allocation that has not ended.
Contact contact_with(const store::State& state, const Allocation& alloc, Timestamp now);

// When an allocation that has been unknown from `since` on is lost, if ever.
std::optional<Timestamp> loss_time(const Allocation& alloc, Timestamp since);

inline bool is_unknown(const Allocation& alloc) {
  return alloc.client_status == ClientStatus::unknown;
}

// Whether it is unknown, and another has taken its slot or should take it now.
bool yields_slot(const store::State& state, const Allocation& alloc);

// For a lost allocation that its client is to stop by itself: when it surely has. Nothing if none must wait.
std::optional<Timestamp> self_stop_time(const store::State& state, const Allocation& lost);

// An allocation that has come back, among those that stood in for it.
struct Reunion {
  Ref<Allocation> kept;
  Allocations dismissed;  // With their successors, and those that had left and were not replaced.
};

// `allocations` are those of one group.
std::vector<Reunion> find_reunions(const store::State& state, const Allocations& allocations);

// Whether it waits for a disk that it could share, but only on the node where others have it and are staying.
// That comes of being placed while their node was silent.
bool is_stranded(const store::State& state, const Allocation& alloc, const CsiRoom::IsStopping& is_stopping);

// Whether it shares its disk, with those on its own node alone.
bool ties_disk_to_node(const CsiClaim& claim);

}  // namespace berth::scheduler
