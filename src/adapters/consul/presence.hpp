#pragma once

#include <functional>
#include <optional>

#include "consul/api.hpp"
#include "consul/fingerprint.hpp"
#include "runtime/executor.hpp"

namespace berth::consul {

// Keeps asking the Consul agent who it is, so that one that comes late, changes or goes is noticed.
class Presence {
 public:
  // Runs with the first outcome and with each change. A short absence, such as a restart, is none.
  using Changed = std::function<void(const Result<Fingerprint>&)>;

  Presence(Executor& executor, const Api& api, Changed changed);

 private:
  void ask();
  void on_answer(const Result<Fingerprint>& answer);
  void on_failure(const Error& error);

  Executor& executor_;
  const Api& api_;
  Changed changed_;

  std::optional<Fingerprint> known_;
  std::optional<Error> reported_failure_;
  std::optional<Instant> failing_since_;
  Subscription step_;
};

}  // namespace berth::consul
