#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace berth {

inline constexpr Duration default_drain_deadline = 1h;
inline constexpr Duration forced_drain_deadline = -1s;

struct DrainSpec {
  Duration deadline{};  // As in DrainStrategy.
  bool ignore_system_jobs = false;
};
BOOST_DESCRIBE_STRUCT(DrainSpec, (), (deadline, ignore_system_jobs))

struct DrainRequest {
  std::optional<DrainSpec> drain_spec;  // Unset to cancel a drain.
  bool mark_eligible = false;           // Counts only when cancelling.
  StringMap meta;
};
BOOST_DESCRIBE_STRUCT(DrainRequest, (), (drain_spec, mark_eligible, meta))

struct FenceReply {
  std::string message;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(FenceReply, (), (message, index))

}  // namespace berth
