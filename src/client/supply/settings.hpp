#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace berth::client {

// The pause after a failure doubles from `first` up to `longest`. Nothing is ever given up.
struct Backoff {
  Duration first = 250ms;
  Duration longest = 10s;
};

// A change is rendered once nothing has changed for `min`, and after `max` at the latest.
struct RenderWait {
  Duration min = 5s;
  Duration max = 4min;
  bool operator==(const RenderWait&) const = default;
};

struct TemplateSettings {
  std::vector<std::string> denied_functions = {"executeTemplate", "plugin", "writeToFile"};
  bool file_sandbox = true;
  RenderWait wait;
  RenderWait wait_bounds{0s, Duration::max()};  // For a template's own `wait`.
  Backoff cluster_retry{250ms, 2s};
  Backoff consul_retry;
  Backoff vault_retry;
};

}  // namespace berth::client
