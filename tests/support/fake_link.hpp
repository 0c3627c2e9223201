#pragma once

#include <memory>
#include <utility>

#include "runtime/executor.hpp"
#include "runtime/link.hpp"

namespace berth::testing {

// The two ends of one connection. Destroying either closes the other, after what it had sent.
std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> make_link_pair(Executor& executor);

// Connects every dial to `accept`, or refuses it while that is empty.
class FakeDialer final : public Dialer {
 public:
  explicit FakeDialer(Executor& executor) : executor_(executor) {}

  Subscription dial(const std::string& address,
                    std::function<void(Result<std::unique_ptr<Link>>)> done) override;

  std::function<void(std::unique_ptr<Link>)> accept;

 private:
  Executor& executor_;
};

}  // namespace berth::testing
