#pragma once

#include <memory>

#include "client/mount_points.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

std::unique_ptr<client::MountPoints> make_mount_points(Executor& executor);

}  // namespace berth::host
