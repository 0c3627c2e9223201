#pragma once

#include <cstdint>

#include "base/json.hpp"

namespace berth {

enum class SchedulerAlgorithm { binpack, spread };
BOOST_DESCRIBE_ENUM(SchedulerAlgorithm, binpack, spread)

// Which types of job may evict the allocations of others.
struct PreemptionConfig {
  bool system_scheduler_enabled = false;
  bool sys_batch_scheduler_enabled = false;
  bool batch_scheduler_enabled = false;
  bool service_scheduler_enabled = false;
  bool operator==(const PreemptionConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(PreemptionConfig, (),
                      (system_scheduler_enabled, sys_batch_scheduler_enabled, batch_scheduler_enabled,
                       service_scheduler_enabled))

// A cluster stores one.
struct SchedulerConfig {
  SchedulerAlgorithm scheduler_algorithm = SchedulerAlgorithm::binpack;
  PreemptionConfig preemption_config;
  bool memory_oversubscription_enabled = false;
  bool reject_job_registration = false;
  bool pause_eval_broker = false;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const SchedulerConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(SchedulerConfig, (),
                      (scheduler_algorithm, preemption_config, memory_oversubscription_enabled,
                       reject_job_registration, pause_eval_broker, create_index, modify_index))
BERTH_DECLARE_JSON(SchedulerConfig);

}  // namespace berth
