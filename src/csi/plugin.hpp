#pragma once

#include <functional>
#include <utility>
#include <variant>

#include "csi/calls.hpp"
#include "csi/failure.hpp"

namespace berth::csi {

// A reply, or the reason why there is none.
template <class T>
class [[nodiscard]] Outcome {
 public:
  Outcome(T reply) : content_(std::in_place_index<0>, std::move(reply)) {}
  Outcome(Failure failure) : content_(std::in_place_index<1>, std::move(failure)) {}

  explicit operator bool() const { return content_.index() == 0; }
  const T& operator*() const { return std::get<0>(content_); }
  const T* operator->() const { return &**this; }
  const Failure& failure() const { return std::get<1>(content_); }

 private:
  std::variant<T, Failure> content_;
};

// Whatever answers CSI calls: a plugin's socket, a controller on another node, or an implementation.
// It is called, and calls back, on the executor's thread.
class Plugin {
 public:
  using Done = std::function<void(Outcome<Reply>)>;

  virtual ~Plugin() = default;

  // `done` runs once, later, and by the deadline. A reply is of the type that the call names.
  // If the plugin is destroyed first, `done` may never run.
  virtual void call(Call call, Duration deadline, Done done) = 0;
};

// Plugin::call() with the reply in its own type.
template <class Request>
void ask(Plugin& plugin, Request request, Duration deadline,
         std::function<void(const Outcome<typename Request::Reply>&)> done) {
  plugin.call(std::move(request), deadline, [done = std::move(done)](const Outcome<Reply>& outcome) {
    if (!outcome) return done(outcome.failure());
    done(std::get<typename Request::Reply>(*outcome));
  });
}

}  // namespace berth::csi
