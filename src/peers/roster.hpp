#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "peers/line.hpp"
#include "peers/settings.hpp"

namespace berth::peers {

// The other servers, and whether each answers. There are few, so each greets every other.
class Roster {
 public:
  struct Callbacks {
    std::function<void()> changed;  // It must not call forget().
    Handler requested;              // For all but greetings.
  };

  Roster(Executor& executor, Dialer& dialer, Card own, Signer sign, Callbacks callbacks);

  const Card& own() const { return own_; }
  void update(Card own);

  // By ID.
  std::vector<Peer> peers() const;
  // Null if it is unknown.
  const Card* find(const std::string& id) const;
  bool is_alive(const std::string& id) const;
  // Every server that it has heard of has answered or failed to.
  bool is_settled() const;

  void add(const Card& card);
  void forget(const std::string& id) { entries_.erase(id); }
  // Greets whoever is at `address`, once. `done` may be null.
  void visit(const std::string& address, std::function<void(Status)> done = nullptr);

  // Takes a connection to the serf port.
  void accept(std::unique_ptr<Link> link);
  void send(const std::string& id, Request request, std::shared_ptr<Responder> responder);

 private:
  struct Entry {
    Card card;
    bool is_alive = false;
    bool is_tried = false;
    Instant heard;
    std::string twin;
    std::unique_ptr<Line> line;
  };
  struct Visit {
    std::unique_ptr<Line> line;
    std::vector<std::function<void(Status)>> waiting;
    Subscription end;
  };

  Greeting greeting(const std::string& addressee) const;
  Status check_proof(const Greeting& other) const;
  Result<Greeting> answer(const Request& request);
  Status meet(const Greeting& other);
  Status hear(Entry& entry, const Result<Greeting>& answer);
  void end_visit(const std::string& address, const Result<Greeting>& answer);
  void drop_strangers();

  Executor& executor_;
  Dialer& dialer_;
  Card own_;
  Signer sign_;
  Callbacks callbacks_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Visit> visits_;  // By address.
  std::set<std::string> complaints_;
  uint64_t last_caller_ = 0;
  std::map<uint64_t, std::unique_ptr<protocol::Channel>> callers_;
  Subscription sweep_;
};

}  // namespace berth::peers
