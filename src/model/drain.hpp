#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace berth {

struct DrainStrategy {
  Duration deadline{};  // Zero for none. Negative stops everything at once.
  bool ignore_system_jobs = false;
  Timestamp force_deadline;
  Timestamp started_at;
  bool operator==(const DrainStrategy&) const = default;
};
BOOST_DESCRIBE_STRUCT(DrainStrategy, (), (deadline, ignore_system_jobs, force_deadline, started_at))

enum class DrainStatus : uint8_t { draining, complete, canceled };
BOOST_DESCRIBE_ENUM(DrainStatus, draining, complete, canceled)

// A node's latest drain, which may be over.
struct DrainMetadata {
  Timestamp started_at;
  Timestamp updated_at;
  DrainStatus status = DrainStatus::draining;
  std::string accessor_id;
  StringMap meta;
  bool operator==(const DrainMetadata&) const = default;
};
BOOST_DESCRIBE_STRUCT(DrainMetadata, (), (started_at, updated_at, status, accessor_id, meta))

}  // namespace berth
