#pragma once

#include <map>
#include <set>
#include <string>

#include "protocol/lease_messages.hpp"
#include "server/edit.hpp"
#include "server/heartbeats.hpp"
#include "volumes/fence_rules.hpp"

namespace berth::server {

// Takes volumes from silent nodes: revokes the lease, waits until it has surely run out, and runs the fence
// command. It lasts for a term.
class Fencer {
 public:
  Fencer(const Context& context, const Heartbeats& heartbeats)
      : context_(context), heartbeats_(heartbeats), takeover_(context.executor.now()) {}

  void resume();
  // Until resume().
  void pause() { is_paused_ = true; }

  void observe(const store::ChangeSet& changes);
  void receive(const std::string& voucher_id, const protocol::DutiesAck& ack);

 private:
  // One revocation. Nothing that was learnt about it holds for a later one.
  struct Case {
    uint64_t revoked_at = 0;
    std::map<std::string, Instant> vouched;
    Instant opened;
    Instant next_command;
    int failed_commands = 0;
    std::optional<Subscription> command;
    Subscription timer;
    Lifetime lifetime;
  };

  Case& case_of(const NodeLease& lease);
  void review_soon(const std::string& node_id);
  void review(const std::string& node_id);
  Ref<NodeLease> revoke_lease(const std::string& node_id);
  std::optional<Instant> fence_by_time(const NodeLease& lease, const Case& known);
  bool keeps_live_node_waiting(const std::string& node_id) const;
  void run_command(const NodeLease& lease, Case& known);
  void conclude_command(const std::string& node_id, const Status& outcome);

  const Context& context_;
  const Heartbeats& heartbeats_;
  Instant takeover_;
  std::map<std::string, Case> cases_;  // By node.
  std::set<std::string> to_review_;
  bool is_paused_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::server
