#pragma once

#include "client/hooks.hpp"

namespace berth::client {

// Gives a task with a `csi_plugin` block its socket's directory, CSI_ENDPOINT, and the place for volumes.
Status host_plugin(Preparation& start);

}  // namespace berth::client
