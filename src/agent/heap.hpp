#pragma once

#include <cstddef>

namespace berth::agent {

// In bytes.
struct HeapUse {
  size_t in_use = 0;
  size_t taken = 0;  // From the system.
};

HeapUse heap_use();

}  // namespace berth::agent
