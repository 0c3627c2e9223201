#pragma once

#include <functional>
#include <memory>
#include <span>

#include "client/hooks.hpp"

namespace berth::client {

// Every task waits for all of its group's CSI volumes, and for a fresh look at their mounts.
void await_volumes(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

// Comes after that, and after the environment is built, to which a destination may refer.
void mount_volumes(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

std::span<const VolumeGrant> grants_of(const Allocation& alloc);

// Whether one of them is a volume's sole writer, and the other writes to it too.
// A grant of `one` that `other` excludes, or null.
const VolumeGrant* contested_volume(const Allocation& one, const Allocation& other);

}  // namespace berth::client
