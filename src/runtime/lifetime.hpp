#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace berth {

// Holds a timer, a watch or a listener. Destroying or replacing it cancels that, even from inside
// the callback itself.
class [[nodiscard]] Subscription {
 public:
  Subscription() = default;
  explicit Subscription(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Subscription(Subscription&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Subscription& operator=(Subscription&& other) noexcept {
    const Subscription replaced(std::exchange(cancel_, std::exchange(other.cancel_, nullptr)));
    return *this;
  }
  ~Subscription() {
    if (cancel_) cancel_();
  }

 private:
  std::function<void()> cancel_;
};

// A member that lets an object hand out callbacks which do nothing once it is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <class Callback>
  auto guard(Callback callback) const {
    return
        [alive = std::weak_ptr<const bool>(token_), callback = std::move(callback)](auto&&... args) mutable {
          if (!alive.expired()) callback(std::forward<decltype(args)>(args)...);
        };
  }

 private:
  std::shared_ptr<const bool> token_ = std::make_shared<const bool>();
};

}  // namespace berth
