#pragma once

#include <functional>
#include <string>
#include <vector>

#include "consul/api.hpp"
#include "runtime/executor.hpp"

namespace berth::consul {

// Looks for servers in Consul's catalogue whenever a client has none, or a server no leader.
class ServerSearch {
 public:
  struct Options {
    std::string service_name;
    std::string region;
    Duration first_pause{};   // For the servers that the client already knows to answer.
    std::string tag = "rpc";  // Which of their ports.
  };
  struct Callbacks {
    std::function<bool()> has_server;
    // Each as host:port, the nearest datacenter's first. Never empty.
    std::function<void(const std::vector<std::string>&)> found;
  };

  ServerSearch(Executor& executor, const Api& api, Options options, Callbacks callbacks);

 private:
  void look_after(Duration pause);
  void ask_for_datacenters();
  void ask_next_datacenter();
  void end_round();

  Executor& executor_;
  const Api& api_;
  Options options_;
  Callbacks callbacks_;

  std::vector<std::string> unasked_datacenters_;
  std::vector<std::string> servers_;
  std::string obstacle_;  // In this round.
  std::string last_complaint_;
  Duration pause_;
  Subscription step_;
};

}  // namespace berth::consul
