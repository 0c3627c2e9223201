#pragma once

#include "client/hooks.hpp"

namespace berth::client {

// Ties a task of an allocation with an exclusive volume to the node's lease. After the volumes are mounted.
Status attach_leash(Preparation& start);

}  // namespace berth::client
