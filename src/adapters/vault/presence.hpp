#pragma once

#include <functional>
#include <optional>

#include "vault/service.hpp"

namespace berth::vault {

// Keeps asking Vault what it is, so that one that comes late or is upgraded is noticed.
class Presence {
 public:
  // `found` runs with each answer. An absence is only logged: tasks wait it out.
  Presence(Executor& executor, Service& service, std::function<void(const StringMap&)> found);

 private:
  void ask();

  Executor& executor_;
  Service& service_;
  std::function<void(const StringMap&)> found_;
  std::optional<bool> is_present_;
  Subscription step_;
};

}  // namespace berth::vault
