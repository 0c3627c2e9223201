#pragma once

#include <atomic>
#include <string>

#include "base/result.hpp"
#include "local_plugin/shelf.hpp"

// All of this blocks.
namespace berth::local_plugin {

// Copies the disk as it is at one instant over the zeros of the image `target`, and keeps its holes.
// A mounted file system is frozen meanwhile, and thaws even if the agent is killed. A block device that can
// be written to cannot be held still, which is a conflict. It gives up once `is_stopping` is set.
Status copy_disk(const Disk& disk, const std::string& target, const std::atomic<bool>& is_stopping);

// For a copy that died together with the process that should have thawed it.
void thaw(const Disk& disk);

}  // namespace berth::local_plugin
