#pragma once

#include "shim/descriptor.hpp"

// Each mounts on the directory of its name in `root`, which exists and is no link.
namespace berth::shim {

bool mount_proc(const Descriptor& root);
bool mount_sys(const Descriptor& root);
bool mount_dev(const Descriptor& root);

}  // namespace berth::shim
