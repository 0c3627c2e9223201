#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "server/context.hpp"

namespace berth::server {

// Marks a node down when its heartbeat is missed. Nothing else does: a closed connection proves nothing.
class Heartbeats {
 public:
  // `on_silence` runs just before a node is marked down.
  Heartbeats(const Context& context, std::function<void(const std::string& node_id)> on_silence)
      : context_(context), on_silence_(std::move(on_silence)) {}

  // Starts the clock for each ready node that has none, with time to find this server again.
  // One that `is_urgent` gets only the usual TTL. That of a disconnected node goes on from where the state
  // says it is.
  void expect_ready_nodes(const std::function<bool(const Node&)>& is_urgent);

  void renew(const std::string& node_id);

  // By this leader.
  std::optional<Instant> last_renewal(const std::string& node_id) const;

  Duration ttl() const;

 private:
  void arm(const std::string& node_id, Duration patience);
  void expire(const std::string& node_id, Instant due);
  void await_return(const std::string& node_id);

  const Context& context_;
  std::function<void(const std::string&)> on_silence_;
  std::unordered_map<std::string, Subscription> timers_;
  std::unordered_map<std::string, Instant> renewals_;
  std::unordered_map<std::string, Subscription> absences_;  // Of the nodes that are disconnected.
};

}  // namespace berth::server
