#pragma once

#include <optional>
#include <string>

#include "client/supply/context.hpp"

namespace berth::client {

// A trouble that may pass by itself. It becomes a task event once, and only if it lasts: a task keeps few
// events.
class Notice {
 public:
  explicit Notice(const SupplyContext& context) : context_(context) {}

  // `patience` is how long it must last.
  void raise(TaskEvent event, Duration patience = 0s);
  // The same for a call that has failed. A refusal is told at once, and an absence later.
  void raise(TaskEvent event, const Error& cause);
  void clear();

 private:
  const SupplyContext& context_;
  std::optional<TaskEvent> event_;
  std::optional<Instant> due_;
  std::string told_;
  Instant quiet_until_;
  Subscription timer_;
};

}  // namespace berth::client
