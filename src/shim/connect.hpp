#pragma once

#include <string>

#include "shim/descriptor.hpp"

namespace berth::shim {

// To a Unix stream socket, without blocking. With O_NOFOLLOW, a link in its place is refused.
Descriptor connect_to(const std::string& path, int open_flags = 0);

}  // namespace berth::shim
