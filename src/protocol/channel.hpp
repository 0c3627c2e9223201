#pragma once

#include <functional>
#include <memory>
#include <string>

#include "protocol/messages.hpp"
#include "runtime/exchange.hpp"
#include "runtime/link.hpp"

namespace berth::protocol {

class JobTexts;
class Tunnel;

// Either end of the one connection between a client and a server. It carries typed messages, and
// API requests in both directions: logs and signals to the node, everything else to the server.
// Destroying it closes the link and fails the requests in flight; that is allowed from inside
// `received` and `closed`.
class Channel {
 public:
  struct Callbacks {
    std::function<void(Message)> received;
    Handler requested;                      // Answers the peer's API requests.
    std::function<void(Error why)> closed;  // Once, and last. Also for a message that makes no sense.
  };

  Channel(std::unique_ptr<Link> link, Callbacks callbacks);
  ~Channel();

  void send(const Message& message);
  void send(const Assignments& message, JobTexts& jobs);

  // Has the peer answer `request`. A streamed answer moves only as fast as `responder` takes it.
  void forward(Request request, std::shared_ptr<Responder> responder);

  std::string peer_address() const { return link_->peer_address(); }

 private:
  void receive(std::string_view text);
  void close(const Error& why);

  std::unique_ptr<Link> link_;
  Callbacks callbacks_;
  std::shared_ptr<Tunnel> tunnel_;
  bool closed_ = false;
};

}  // namespace berth::protocol
