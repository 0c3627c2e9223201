#pragma once

#include <memory>
#include <string>

#include "client/volume_interiors.hpp"
#include "runtime/descriptor.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

// Blocks. It follows no link below the root, and never changes the owner of what was there before, apart from
// the root's. Without an `owner`, a new directory takes its parent's.
Result<Descriptor> prepare_interior(const client::VolumeInterior& interior);

// Does that off the executor's thread, and mounts the subdirectories below `pins_dir`, whose path has no
// link.
std::unique_ptr<client::VolumeInteriors> make_volume_interiors(Executor& executor, std::string pins_dir);

}  // namespace berth::host
