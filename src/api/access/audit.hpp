#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "base/random.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// Leaves out the entries that match a glob of each list.
struct AuditFilter {
  std::vector<std::string> endpoints;
  std::vector<std::string> stages;
  std::vector<std::string> operations;
};

struct AuditSettings {
  bool is_enforced = true;  // A call that cannot be recorded is refused.
  std::vector<AuditFilter> filters;
  std::string agent_address;
  std::function<Status(const std::string& line)> write;
};

// Writes a line of JSON before a call is acted on, and another with its answer. Neither holds a body, a
// query or a secret.
class Audit : public std::enable_shared_from_this<Audit> {
 public:
  using Completion = std::function<void(const Response&)>;

  Audit(Executor& executor, Random& random, AuditSettings settings)
      : executor_(executor), random_(random), settings_(std::move(settings)) {}

  // What to call with the answer, which may be empty. After an error the call must not go on.
  Result<Completion> begin(const Call& call, bool is_identified);

 private:
  struct Entry;

  Status record(const Entry& entry);

  Executor& executor_;
  Random& random_;
  AuditSettings settings_;
  bool is_failing_ = false;
};

}  // namespace berth::api
