#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "server/provisioning/homes.hpp"

namespace berth::server {

// How long a request waits for a plugin, and how long the plugin has for one call.
inline constexpr Duration request_patience = 45s;
inline constexpr Duration call_deadline = 2min;

// The calls and the waits of requests that store no intent. Each ends by its time.
class Errands {
 public:
  struct Terms {
    Destination destination;
    std::string turn;  // The subject whose turn each call holds. Empty for none.
    Instant until;
  };

  Errands(const Context& context, ControllerCalls& calls) : context_(context), calls_(calls) {}

  Instant request_deadline() const { return context_.executor.now() + request_patience; }

  // Waits for a controller, and repeats the call a few times unless the plugin refuses it. `done` runs later.
  // Returns the errand's number.
  template <class Request>
  uint64_t ask(Terms terms, Request request,
               std::function<void(const csi::Outcome<typename Request::Reply>&)> done) {
    return run(std::move(terms), std::move(request),
               [done = std::move(done)](const csi::Outcome<csi::Reply>& outcome) {
                 if (!outcome) return done(outcome.failure());
                 done(std::get<typename Request::Reply>(*outcome));
               });
  }

  // No further call leaves, and its `done` never runs. A call that has left keeps its turn.
  void call_off(uint64_t errand) { errands_.erase(errand); }

  // Runs `then` once `is_met`, which may be at once, or when the time is up.
  void wait_until(std::vector<store::Topic> topics, Duration longest, std::function<bool()> is_met,
                  std::function<void()> then);

  // The same, until the plugin has said what its controller can do. One that is unknown is not waited for.
  void wait_for_plugin(const std::string& plugin_id, std::function<void()> then);

 private:
  struct Errand {
    Terms terms;
    csi::Call call;
    csi::Plugin::Done done;
    csi::Failure latest;
    int failures = 0;
    std::string unanswered_by;
    Subscription timeout;
    Subscription pause;
  };
  struct Wait {
    std::vector<store::Topic> topics;
    std::function<bool()> is_met;
    std::function<void()> then;
    Subscription timeout;
    Subscription watch;
  };

  uint64_t run(Terms terms, csi::Call call, csi::Plugin::Done done);
  void begin_attempt(uint64_t id);
  void call(uint64_t id, const Turns::Turn& turn);
  void record(uint64_t id, const csi::Outcome<csi::Reply>& outcome);
  void check(uint64_t id);

  const Context& context_;
  ControllerCalls& calls_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Errand> errands_;
  std::map<uint64_t, Wait> waits_;
  Lifetime lifetime_;
};

}  // namespace berth::server
