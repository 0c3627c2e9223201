#pragma once

#include "shim/program/failure.hpp"
#include "shim/sandbox.hpp"

namespace berth::shim {

// Mounts the sandbox's files and makes them the caller's root. The caller has a mount namespace of its own.
// Nothing is mounted on the host, where only empty mount points appear in the root's directory.
Failure build_root(const Sandbox& sandbox);

}  // namespace berth::shim
