#include "server/heartbeats.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "server/nodes.hpp"

namespace berth::server {

Duration Heartbeats::ttl() const {
  const HeartbeatSettings& settings = context_.settings.heartbeats;
  const std::chrono::duration<double> spread_out(static_cast<double>(timers_.size()) /
                                                 std::max(settings.max_per_second, 0.01));
  return std::max(settings.min_ttl, std::chrono::duration_cast<Duration>(spread_out));
}

void Heartbeats::expect_ready_nodes(const std::function<bool(const Node&)>& is_urgent) {
  const HeartbeatSettings& settings = context_.settings.heartbeats;
  for (const auto& [id, node] : context_.state().table<Node>().rows()) {
    if (node->status == NodeStatus::disconnected) {
      absences_[id] = context_.executor.after(0s, [this, id] { await_return(id); });
    } else if (node->status != NodeStatus::down && !timers_.contains(id)) {
      arm(id, is_urgent(*node) ? ttl() : std::max(ttl(), settings.ttl_after_restart));
    }
  }
}

void Heartbeats::renew(const std::string& node_id) {
  renewals_[node_id] = context_.executor.now();
  arm(node_id, ttl());
}

std::optional<Instant> Heartbeats::last_renewal(const std::string& node_id) const {
  const auto found = renewals_.find(node_id);
  return found == renewals_.end() ? std::nullopt : std::optional(found->second);
}

void Heartbeats::arm(const std::string& node_id, Duration patience) {
  const Instant now = context_.executor.now();
  const Instant due = saturating_add(saturating_add(now, patience), context_.settings.heartbeats.grace);
  timers_[node_id] = context_.executor.after(due - now, [this, node_id, due] { expire(node_id, due); });
}

void Heartbeats::expire(const std::string& node_id, Instant due) {
  // A timer this late means that the server itself stood still, with heartbeats waiting to be read.
  constexpr Duration stall = 1s;
  if (context_.executor.now() - due > stall) return renew(node_id);

  const Ref<Node> node = context_.state().find<Node>(node_id);
  const auto timer = timers_.extract(node_id);
  if (!node || node->status != NodeStatus::ready) return;
  on_silence_(node->id);
  Edit edit(context_);
  mark_node_silent(edit, *node);
  log::warn("node {} ({}) missed its heartbeat and is marked {}", quote(node->name), short_id(node->id),
            to_string(edit.state().find<Node>(node->id)->status));
  edit.commit();
  await_return(node->id);
}

void Heartbeats::await_return(const std::string& node_id) {
  const auto timer = absences_.extract(node_id);
  const Ref<Node> node = context_.state().find<Node>(node_id);
  if (!node || node->status != NodeStatus::disconnected) return;
  const Duration left = down_time(context_.state(), *node) - context_.executor.wall_time();
  if (left > 0s) {
    // Looks again meanwhile, since the allocations that it waits for may be stopped.
    constexpr Duration longest_sleep = 1min;
    absences_[node_id] =
        context_.executor.after(std::min(left, longest_sleep), [this, node_id] { await_return(node_id); });
    return;
  }
  log::warn("node {} ({}) has not reconnected and is marked down", quote(node->name), short_id(node->id));
  Edit edit(context_);
  mark_node_down(edit, *node);
  edit.commit();
}

}  // namespace berth::server
