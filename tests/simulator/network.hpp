#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "process.hpp"
#include "runtime/exchange.hpp"
#include "runtime/link.hpp"

namespace berth::sim {

// A program's place on the network.
struct Endpoint {
  std::string host;
  Process& process;
};

// TCP between hosts. Each connection keeps its order, but they overtake each other.
class Network {
 public:
  using Accept = std::function<void(std::unique_ptr<Link>)>;

  // These last until the process dies. `address` is host:port.
  void listen(const std::string& address, const Endpoint& at, Accept accept);
  void serve(const std::string& address, const Endpoint& at, Handler handler);

  std::unique_ptr<Dialer> dialer_for(const Endpoint& caller);
  // One HTTP request. It is served even if it arrives after the caller has given up.
  Subscription ask(const Endpoint& caller, const std::string& address, Request request, Duration timeout,
                   std::function<void(Result<Response>)> done);

  // In one direction. Nobody is told.
  void block(const std::string& from, const std::string& to) { blocked_.emplace(from, to); }
  void block_both_ways(const std::string& one, const std::string& other);
  void isolate(const std::string& host) { hosts_[host].is_isolated = true; }
  // Ends its isolation, and lifts each block that names it.
  void unblock(const std::string& host);
  // Its connections fall silent for good. Call it before killing its processes, which would close them.
  void power_off(const std::string& host);
  void power_on(const std::string& host) { hosts_[host].is_on = true; }

  bool carries(const std::string& from, const std::string& to) const;
  bool connects(const std::string& one, const std::string& other) const;

  // Of one message.
  std::function<Duration(const std::string& from, const std::string& to)> delay =
      [](const std::string&, const std::string&) { return Duration(); };
  // For a connection that has met a block: how long after that is lifted it goes on, if at all.
  std::function<std::optional<Duration>()> retransmission = [] { return std::nullopt; };

 private:
  class Connection;
  class HostDialer;
  struct Pipe;

  struct Host {
    bool is_on = true;
    bool is_isolated = false;
    uint64_t boots = 0;
  };

  struct Listener {
    Endpoint at;
    std::weak_ptr<const void> life;
    Accept accept;
    Handler handler;
  };

  // Null if nothing listens there now.
  const Listener* find(const std::string& address) const;
  Subscription dial(const Endpoint& caller, const std::string& address,
                    std::function<void(Result<std::unique_ptr<Link>>)> done);
  void carry(const std::shared_ptr<Pipe>& pipe, Duration delay);
  void deliver(const std::shared_ptr<Pipe>& pipe);

  std::map<std::string, Host> hosts_;
  std::map<std::string, Listener> listeners_;
  std::set<std::pair<std::string, std::string>> blocked_;
  std::vector<std::weak_ptr<Pipe>> stalled_;
};

}  // namespace berth::sim
