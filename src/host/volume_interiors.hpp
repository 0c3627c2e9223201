#pragma once

#include <memory>
#include <string>

#include "client/volume_interiors.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

// Blocks. It follows no link below the root, and never changes the owner of what was there before, apart from
// the root's. Without an `owner`, a new directory takes its parent's.
Result<std::string> prepare_interior(const client::VolumeInterior& interior);

// Does that off the executor's thread.
std::unique_ptr<client::VolumeInteriors> make_volume_interiors(Executor& executor);

}  // namespace berth::host
