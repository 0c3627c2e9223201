#pragma once

#include "model/node.hpp"

namespace berth::bench {

// A machine with 64 cores and 256 GiB, in one of 3 datacenters and 100 racks. One in ten has no SSD.
Node made_up_node(int number);

}  // namespace berth::bench
