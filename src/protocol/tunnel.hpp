#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "protocol/frame.hpp"
#include "runtime/exchange.hpp"

namespace berth::protocol {

// Carries API requests and their answers over one link, many at a time and in both directions.
// Each piece of a stream is acknowledged, so a slow reader holds up only its own stream.
// In a two-way exchange the caller likewise sends each piece only when asked.
class Tunnel : public std::enable_shared_from_this<Tunnel> {
 public:
  Tunnel(std::function<void(std::string)> send, Handler handler);

  void forward(Request request, std::shared_ptr<Responder> responder);

  static bool carries(const Frame& frame);
  Status receive(const Frame& frame);

  // Fails our requests and abandons the peer's.
  void close(const Error& why);

 private:
  class RemoteResponder;
  struct Envelope;
  struct Input;

  // A request of ours.
  struct Outgoing {
    std::shared_ptr<Responder> responder;
    bool streaming = false;
  };

  // A request of the peer's.
  struct Incoming {
    std::function<void()> more;
    std::function<void(std::string)> received;
    std::function<void()> abandoned;
  };

  void send(const Envelope& envelope, std::string_view payload = "");
  void serve(Envelope envelope, std::string_view payload);
  void relay(Envelope envelope, std::string_view payload);
  void fetch_input(uint64_t id);
  void deliver_input(uint64_t id, std::string_view payload);

  std::function<void(std::string)> send_;
  Handler handler_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Outgoing> outgoing_;
  std::map<uint64_t, Incoming> incoming_;
};

}  // namespace berth::protocol
