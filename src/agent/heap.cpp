#include "agent/heap.hpp"

#include <cstdint>

#if __has_feature(address_sanitizer)
#include <sanitizer/allocator_interface.h>
#else
#include <jemalloc/jemalloc.h>

// With one arena, what a worker thread frees is not kept from the others.
const char* malloc_conf = "narenas:1,dirty_decay_ms:2000";
#endif

namespace berth::agent {

#if __has_feature(address_sanitizer)

HeapUse heap_use() {
  return {__sanitizer_get_current_allocated_bytes(), __sanitizer_get_heap_size()};
}

#else

HeapUse heap_use() {
  uint64_t epoch = 1;
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);  // Brings the figures up to date.
  const auto figure = [](const char* name) {
    size_t value = 0;
    size_t length = sizeof value;
    mallctl(name, &value, &length, nullptr, 0);
    return value;
  };
  return {figure("stats.allocated"), figure("stats.mapped")};
}

#endif

}  // namespace berth::agent
