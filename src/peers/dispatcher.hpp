#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "peers/seat.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::peers {

// How long a request waits for there to be a leader.
inline constexpr Duration leader_patience = 5s;

// Takes each API request to the leader, or serves a stale read here. When the leader changes, a read is asked
// again. A write never is: its caller is told that the outcome is unknown.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  struct Ways {
    Handler local;
    std::function<void(const std::string& server_id, Request, std::shared_ptr<Responder>)> remote;
    std::function<bool()> has_state;
    std::function<Duration()> silence;  // Of the leader.
    std::function<std::string()> obstacle;
  };

  Dispatcher(Executor& executor, Ways ways) : executor_(executor), ways_(std::move(ways)) {}

  void set_seat(Seat seat);

  // One that another server has passed on goes no further, so that none goes round in circles.
  void handle(Request request, std::shared_ptr<Responder> caller, bool is_passed_on);

 private:
  class Attempt;

  struct Errand {
    Request request;
    std::shared_ptr<Responder> caller;
    bool is_passed_on = false;
    bool is_stale = false;  // It is served here, whoever leads.
    uint64_t attempt = 0;   // Zero while it waits.
    bool has_begun = false;
    std::function<void()> abandoned;  // The attempt's.
    Instant deadline;
    Subscription timer;
  };

  void route(uint64_t id);
  void wait(uint64_t id, Errand& errand, Duration pause);
  void take_answer(uint64_t id, Response response);
  void interrupt(uint64_t id);
  void finish(uint64_t id, Response response);
  void describe_staleness(const Errand& errand, Response& response) const;

  Executor& executor_;
  Ways ways_;
  Seat seat_;
  uint64_t last_number_ = 0;
  std::map<uint64_t, Errand> errands_;
};

}  // namespace berth::peers
