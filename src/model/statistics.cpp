#include "model/statistics.hpp"

#include <algorithm>

namespace berth {
namespace {

template <class Stats>
void add_fields(Stats& sum, const Stats& part) {
  for_each_field<Stats>([&](auto field) {
    if constexpr (requires { sum.*field.pointer += part.*field.pointer; }) {
      sum.*field.pointer += part.*field.pointer;
    }
  });
  for (const std::string& name : part.measured) {
    if (std::ranges::count(sum.measured, name) == 0) sum.measured.push_back(name);
  }
}

}  // namespace

BERTH_DEFINE_JSON(AllocStats);
BERTH_DEFINE_JSON(HostStats);

void add_usage(ResourceUsage& sum, const ResourceUsage& part) {
  add_fields(sum.memory_stats, part.memory_stats);
  add_fields(sum.cpu_stats, part.cpu_stats);
}

int64_t memory_in_use(const MemoryStats& memory) {
  return memory.rss > 0 ? memory.rss : memory.usage;
}

}  // namespace berth
