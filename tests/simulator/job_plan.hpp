#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::sim {

// A job with one task, which is named like it.
struct JobPlan {
  std::string id = "db";
  std::vector<std::string> volumes = {"data"};
  std::string mode = "single-node-writer";
  bool read_only = false;
  int count = 1;
  std::string machine;  // Empty for any.
  std::string type = "service";
  int version = 1;
  std::string in_task;  // More HCL.
  std::string in_group;
  int64_t memory_mb = 300;
  std::optional<int> port;  // Zero for a dynamic one.
  bool rolls = false;       // Otherwise an update replaces all allocations at once.
};

// The body of a request that runs it.
std::string registration_of(const JobPlan& plan);

}  // namespace berth::sim
