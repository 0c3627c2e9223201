#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/values.hpp"

namespace berth {

struct PeriodicConfig {
  std::optional<bool> enabled;
  std::optional<std::string> spec;
  StringList specs;
  std::optional<std::string> spec_type;
  std::optional<bool> prohibit_overlap;
  std::optional<std::string> time_zone;
  std::optional<int> max_running;  // The cap on its children.
  bool operator==(const PeriodicConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(PeriodicConfig, (),
                      (enabled, spec, specs, spec_type, prohibit_overlap, time_zone, max_running))
BERTH_FIELD(PeriodicConfig, max_running, .omit_empty = true)

struct ParameterizedJobConfig {
  std::string payload;
  StringList meta_required;
  StringList meta_optional;
  std::optional<int> max_running;  // The cap on its children.
  bool operator==(const ParameterizedJobConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(ParameterizedJobConfig, (), (payload, meta_required, meta_optional, max_running))
BERTH_FIELD(ParameterizedJobConfig, max_running, .omit_empty = true)

// A `depends_on` block: another job of the same namespace, which this one waits for before it starts.
struct JobDependency {
  std::string job_id;
  std::string condition;  // "healthy" or "complete". If empty, the other job's type decides.
  bool operator==(const JobDependency&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobDependency, (), (job_id, condition))

struct MultiregionStrategy {
  std::optional<int> max_parallel;
  std::optional<std::string> on_failure;
  bool operator==(const MultiregionStrategy&) const = default;
};
BOOST_DESCRIBE_STRUCT(MultiregionStrategy, (), (max_parallel, on_failure))

struct MultiregionRegion {
  std::string name;
  std::optional<int> count;
  StringList datacenters;
  std::string node_pool;
  StringMap meta;
  bool operator==(const MultiregionRegion&) const = default;
};
BOOST_DESCRIBE_STRUCT(MultiregionRegion, (), (name, count, datacenters, node_pool, meta))

struct Multiregion {
  std::optional<MultiregionStrategy> strategy;
  List<MultiregionRegion> regions;
  bool operator==(const Multiregion&) const = default;
};
BOOST_DESCRIBE_STRUCT(Multiregion, (), (strategy, regions))

}  // namespace berth
