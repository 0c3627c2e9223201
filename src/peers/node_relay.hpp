#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "peers/seat.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"

namespace berth::peers {

// Takes each client's link to the leader. A follower passes its messages on unread, so a client needs to
// reach only one server, and knows nothing of leaders. The link is closed when the leader changes.
class NodeRelay {
 public:
  using Accept = std::function<void(std::unique_ptr<Link>)>;

  NodeRelay(Executor& executor, Dialer& dialer, Accept local)
      : executor_(executor), dialer_(dialer), local_(std::move(local)) {}

  void set_seat(Seat seat);
  void accept(std::unique_ptr<Link> link);

 private:
  struct Passage {
    std::unique_ptr<Link> node;
    std::unique_ptr<Link> leader;
    Subscription step;
  };

  void route(uint64_t id);
  void join(uint64_t id, std::unique_ptr<Link> leader);

  Executor& executor_;
  Dialer& dialer_;
  Accept local_;
  Seat seat_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Passage> passages_;
};

}  // namespace berth::peers
