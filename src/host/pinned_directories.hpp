#pragma once

#include <string>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"

// Gives an open directory a path that leads to it whatever becomes of its own. Both calls block, and the
// paths must have no link in them.
namespace berth::host {

// Makes `point` and its parents, for the agent's eyes only, and mounts the directory there.
Status pin_directory(const Descriptor& directory, const std::string& point);

// Unmounts all that is inside `parent`, and removes it. That it does not exist is no error.
Status unpin_all_in(const std::string& parent);

}  // namespace berth::host
