#pragma once

#include <algorithm>

#include "model/allocation.hpp"
#include "model/job.hpp"

namespace berth {

inline constexpr const char* built_in_csi_plugin = "local";

// Whether one of its tasks is a CSI plugin.
inline bool runs_plugin(const Allocation& alloc) {
  return std::ranges::any_of(group_of(alloc).tasks,
                             [](const Task& task) { return task.csi_plugin_config.has_value(); });
}

}  // namespace berth
