#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "peers/card.hpp"
#include "runtime/exchange.hpp"

namespace berth::peers {

enum class Presence : uint8_t { alive, failed, left };
BOOST_DESCRIBE_ENUM(Presence, alive, failed, left)

struct Listing {
  Card card;
  Presence presence = Presence::alive;
  Duration silence{};
  bool is_member = false;  // It holds the state, or is catching up.
  bool votes = false;
  bool leads = false;
};

// The servers, as one of them knows them.
class Directory {
 public:
  using Done = std::function<void(Status)>;

  virtual ~Directory() = default;

  // This server comes first.
  virtual std::vector<Listing> list() const = 0;
  // Why there is no leader. Empty if there is one.
  virtual std::string obstacle() const = 0;

  // `address` is a serf port, as host or host:port.
  virtual void join(const std::string& address, Done done) = 0;
  // Takes its vote away. One that still runs joins again by itself.
  virtual void remove(const std::string& server_id, bool forget, Done done) = 0;
  // Has that server answer an API request.
  virtual void send(const std::string& server_id, Request request, std::shared_ptr<Responder> responder) = 0;
};

}  // namespace berth::peers
