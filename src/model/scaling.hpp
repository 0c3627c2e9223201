#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/values.hpp"

namespace berth {

struct ScalingPolicy {
  std::optional<int64_t> min;
  std::optional<int64_t> max;
  RawJson policy;  // Read by an autoscaler alone.
  std::optional<bool> enabled;
  std::string type;
  std::string id;
  std::string namespace_;
  StringMap target;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const ScalingPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(ScalingPolicy, (),
                      (min, max, policy, enabled, type, id, namespace_, target, create_index, modify_index))

}  // namespace berth
