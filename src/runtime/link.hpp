#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "runtime/lifetime.hpp"

namespace berth {

inline constexpr size_t max_link_message_bytes = size_t{128} << 20;

// A connection between two agents that carries whole messages, in order, until it breaks.
// Destroying it closes it and ends its callbacks; that is allowed from inside one of them.
class Link {
 public:
  struct Callbacks {
    std::function<void(std::string message)> received;
    std::function<void(Error why)> closed;  // Once, and last.
  };

  virtual ~Link() = default;

  // Nothing is delivered before this.
  virtual void start(Callbacks callbacks) = 0;

  // Queues the message. A peer that falls too far behind is cut off.
  virtual void send(std::string message) = 0;

  virtual std::string peer_address() const = 0;
};

class Dialer {
 public:
  virtual ~Dialer() = default;

  // `address` is host:port. `done` runs once, within a few seconds, unless cancelled.
  virtual Subscription dial(const std::string& address,
                            std::function<void(Result<std::unique_ptr<Link>>)> done) = 0;
};

}  // namespace berth
