#pragma once

#include "base/fields.hpp"

namespace berth {

enum class SchedulerAlgorithm { binpack, spread };
BOOST_DESCRIBE_ENUM(SchedulerAlgorithm, binpack, spread)

struct SchedulerConfig {
  SchedulerAlgorithm scheduler_algorithm = SchedulerAlgorithm::binpack;
  bool memory_oversubscription_enabled = false;
};
BOOST_DESCRIBE_STRUCT(SchedulerConfig, (), (scheduler_algorithm, memory_oversubscription_enabled))

}  // namespace berth
