#include "server/failover/fencer.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/failover/coverage.hpp"
#include "server/failover/lease_records.hpp"
#include "server/fencing.hpp"
#include "volumes/sharing.hpp"

namespace berth::server {
namespace {

constexpr Duration fence_review_interval = 1s;
// Vouchers answer at once if they can, and only a longer wait is worth a write.
constexpr Duration patience_with_vouchers = 1s;
constexpr Duration first_command_pause = 2s;
constexpr int most_command_doublings = 5;

bool is_silent_or_gone(const store::State& state, const std::string& node_id) {
  const Ref<Node> node = state.find<Node>(node_id);
  return !node || node->status != NodeStatus::ready;
}

std::string describe_awaited(const std::vector<Peer>& vouchers) {
  if (vouchers.empty()) return "";
  std::vector<std::string> names;
  names.reserve(vouchers.size());
  for (const Peer& voucher : vouchers) {
    names.push_back(quote(voucher.name));
  }
  return fmt::format("{} may still be vouching for the node, and cannot be told to stop",
                     join(names, " and "));
}

}  // namespace

void Fencer::resume() {
  is_paused_ = false;
  for (const auto& [id, lease] : context_.state().table<NodeLease>().rows()) {
    review_soon(id);
  }
  for (const auto& [id, claim] : context_.state().table<CsiClaim>().rows()) {
    review_soon(claim->node_id);
  }
}

void Fencer::observe(const store::ChangeSet& changes) {
  for (const auto& [id, before, after] : changes.of<Node>()) {
    if (before && (!after || before->status != after->status)) review_soon(id);
  }
  for (const store::Change<CsiClaim>& change : changes.of<CsiClaim>()) {
    if (!change.after) review_soon(change.before->node_id);
  }
}

void Fencer::receive(const std::string& voucher_id, const protocol::DutiesAck& ack) {
  for (const auto& [node_id, silence] : ack.silences) {
    const Ref<NodeLease> lease = context_.state().find<NodeLease>(node_id);
    if (!lease || lease->revoked_at == 0 || ack.index < lease->revoked_at) continue;
    // It vouches no more, so its first word stays true. After a restart it would have to say "just now".
    case_of(*lease).vouched.emplace(voucher_id, volumes::latest_vouching(silence, context_.executor.now()));
    review_soon(node_id);
  }
}

Fencer::Case& Fencer::case_of(const NodeLease& lease) {
  const auto found = cases_.find(lease.node_id);
  if (found != cases_.end() && found->second.revoked_at == lease.revoked_at) return found->second;
  cases_.erase(lease.node_id);
  Case& opened = cases_[lease.node_id];
  opened.revoked_at = lease.revoked_at;
  opened.opened = opened.next_command = context_.executor.now();
  return opened;
}

void Fencer::review_soon(const std::string& node_id) {
  if (!cases_.contains(node_id) && !is_silent_or_gone(context_.state(), node_id)) return;
  if (!to_review_.insert(node_id).second) return;
  context_.executor.post(lifetime_.guard([this, node_id] {
    to_review_.erase(node_id);
    review(node_id);
  }));
}

void Fencer::review(const std::string& node_id) {
  if (is_paused_) return;
  const Ref<NodeLease> lease = is_silent_or_gone(context_.state(), node_id) ? revoke_lease(node_id) : nullptr;
  const auto& claims = context_.state().csi_claims_by_node();
  const auto holds = [](const Ref<CsiClaim>& claim) { return is_with_node(*claim); };
  if (!lease || std::ranges::none_of(claims.of(node_id), holds)) {
    // A command that is under way for a node that is still silent may finish, as it was meant to.
    const auto found = cases_.find(node_id);
    if (found != cases_.end() && (!lease || !found->second.command)) cases_.erase(found);
    return;
  }
  Case& known = case_of(*lease);
  const Instant now = context_.executor.now();
  const Instant due = fence_by_time(*lease, known).value_or(Instant::max());
  if (context_.settings.failover.fence_command && !known.command && now >= known.next_command &&
      keeps_live_node_waiting(node_id)) {
    run_command(*lease, known);
  }
  known.timer = context_.executor.after(std::min(due, now + fence_review_interval) - now,
                                        [this, node_id] { review(node_id); });
}

// Null if there is nothing to keep a record for.
Ref<NodeLease> Fencer::revoke_lease(const std::string& node_id) {
  const store::State& state = context_.state();
  const Ref<NodeLease> stored = state.find<NodeLease>(node_id);
  const auto& claims = state.csi_claims_by_node().of(node_id);
  Edit edit(context_);
  if (stored && claims.empty() && !state.find<Node>(node_id)) {
    edit.erase(stored);
  } else if (stored) {
    put_lease(edit, volumes::after_revoking(*stored, edit.index()));
  } else if (!claims.empty() && context_.settings.failover.fence_command) {
    edit.put(volumes::after_revoking(lease_of(edit, node_id, (*claims.begin())->node_name), edit.index()));
  }
  if (!edit.changes().empty()) edit.commit();
  return state.find<NodeLease>(node_id);
}

// Returns when it will be due, if that is known and yet to come.
std::optional<Instant> Fencer::fence_by_time(const NodeLease& lease, const Case& known) {
  const volumes::Renewals renewals{takeover_, heartbeats_.last_renewal(lease.node_id), known.vouched};
  const std::optional<Instant> due = volumes::time_to_fence(lease, renewals);
  const Instant now = context_.executor.now();

  Edit edit(context_);
  if (due || now - known.opened >= patience_with_vouchers) {
    NodeLease explained = lease;
    explained.obstacle = describe_awaited(volumes::awaited_vouchers(lease, renewals));
    put_lease(edit, std::move(explained));
  }
  if (due && now >= *due) fence_claims(edit, lease.node_id, lease.node_name, FenceMeans::time, is_covered);
  if (!edit.changes().empty()) edit.commit();
  return due > now ? due : std::nullopt;
}

// A leader that is itself cut off hears from nobody, and must not switch the whole cluster off.
bool Fencer::keeps_live_node_waiting(const std::string& node_id) const {
  const store::State& state = context_.state();
  const Instant lately = context_.executor.now() - (heartbeats_.ttl() / 2);
  return std::ranges::any_of(state.csi_claims_by_node().of(node_id), [&](const Ref<CsiClaim>& held) {
    const auto waits = [&](const Ref<CsiClaim>& other) {
      return other->step == ClaimStep::waiting && other->node_id != node_id &&
             volumes::conflict(*other, *held) && heartbeats_.last_renewal(other->node_id) >= lately;
    };
    return may_be_taken(state, *held) &&
           std::ranges::any_of(state.csi_claims_by_disk().of(store::disk_key(*held)), waits);
  });
}

void Fencer::run_command(const NodeLease& lease, Case& known) {
  const Ref<Node> stored = context_.state().find<Node>(lease.node_id);
  const Ref<Node> node = stored ? stored : share(Node{.id = lease.node_id, .name = lease.node_name});
  known.command.emplace();
  context_.store.when_durable(known.lifetime.guard([this, &known, node](const Status& durable) {
    if (!durable || !is_silent_or_gone(context_.state(), node->id)) return known.command.reset();
    log::warn("running the fence command for node {} ({})", quote(node->name), short_id(node->id));
    known.command = context_.settings.failover.fence_command(
        *node, known.lifetime.guard(
                   [this, id = node->id](const Status& outcome) { conclude_command(id, outcome); }));
  }));
}

void Fencer::conclude_command(const std::string& node_id, const Status& outcome) {
  Case& known = cases_.at(node_id);
  known.command.reset();
  const int doublings = std::min(known.failed_commands++, most_command_doublings);
  known.next_command = context_.executor.now() + (first_command_pause * (1 << doublings));
  review_soon(node_id);
  // A node that has been back meanwhile may have been switched on again.
  const Ref<NodeLease> stored = context_.state().find<NodeLease>(node_id);
  if (!stored || stored->revoked_at != known.revoked_at) return;

  Edit edit(context_);
  NodeLease lease = *stored;
  lease.command_error = outcome ? "" : outcome.error().message;
  put_lease(edit, std::move(lease));
  if (outcome) {
    fence_claims(edit, node_id, stored->node_name, FenceMeans::command, may_be_taken);
  } else {
    log::error("the fence command for node {} failed: {}", quote(stored->node_name), outcome.error().message);
  }
  edit.commit();
}

}  // namespace berth::server
