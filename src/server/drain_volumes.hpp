#pragma once

#include <string>

#include "store/state.hpp"

// How CSI volumes change the order of a drain. `node` is the allocation's own, and is draining.
namespace berth::server {

// It is a system job's, which the drain ignores, or it is the node plugin of such a job's volume.
bool stays_through_drain(const store::State& state, const Node& node, const Allocation& alloc);

// What the allocation's plugins have yet to see through, in words that follow "waits for". Empty once it may
// stop, and for an allocation that runs no plugin.
std::string remaining_duty(const store::State& state, const Node& node, const Allocation& alloc,
                           bool is_overdue);

// Likewise for a node that has no allocation left to stop, as when its plugin is built in. An overdue drain
// does not wait for a plugin that is gone.
std::string remaining_unmount(const store::State& state, const Node& node, bool is_overdue);

// Whether it shares a disk for which an allocation that has already moved waits on another node. That one
// cannot become healthy first, so waiting for it would deadlock.
bool keeps_a_replacement_waiting(const store::State& state, const Allocation& alloc);

}  // namespace berth::server
