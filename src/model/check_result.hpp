#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json.hpp"

namespace berth {

// The latest result of a built-in service's check, as `alloc checks` shows it.
struct CheckResult {
  std::string id;
  std::string check;
  std::string group;  // The allocation's name.
  std::string mode;   // "healthiness", or "readiness" for a check that deployments ignore.
  std::string output;
  std::string service;
  std::string task;    // Empty for a group's service.
  std::string status;  // "pending", "success", "warning" or "failure".
  int status_code = 0;
  int64_t timestamp = 0;  // In Unix seconds.
  bool operator==(const CheckResult&) const = default;
};
BOOST_DESCRIBE_STRUCT(CheckResult, (),
                      (id, check, group, mode, output, service, task, status, status_code, timestamp))
BERTH_FIELD(CheckResult, task, .omit_empty = true)
BERTH_FIELD(CheckResult, status_code, .omit_empty = true)
BERTH_DECLARE_JSON(CheckResult);

using CheckResults = std::map<std::string, CheckResult>;  // By ID.

}  // namespace berth
