#include "server/drainer.hpp"

#include <algorithm>
#include <utility>

#include "server/drain_rules.hpp"
#include "server/evaluations.hpp"
#include "server/nodes.hpp"

namespace berth::server {
namespace {

bool may_advance_a_drain(const store::Change<Allocation>& change) {
  const auto& [id, before, after] = change;
  return !before || !after || before->client_status != after->client_status ||
         before->desired_status != after->desired_status ||
         before->deployment_status != after->deployment_status ||
         before->desired_transition.surge != after->desired_transition.surge;
}

void evaluate_for(Edit& edit, const Allocation& alloc) {
  const Ref<Job> job = edit.state().find<Job>(store::owner_key(alloc));
  Evaluation eval = draft_evaluation(edit, job ? *job : *alloc.job, Trigger::node_drain);
  eval.node_id = alloc.node_id;
  ensure_evaluation(edit, std::move(eval));
}

void move_away(Edit& edit, const Allocation& alloc) {
  Allocation leaving = alloc;
  leaving.desired_transition.migrate = true;
  if (kind_of(*alloc.job) == JobKind::batch) leaving.desired_transition.migrate_disable_placement = true;
  evaluate_for(edit, alloc);
  edit.put(std::move(leaving));
}

void set_surge(Edit& edit, Allocation alloc, std::optional<bool> surge) {
  alloc.desired_transition.surge = surge;
  evaluate_for(edit, alloc);
  edit.put_quietly(std::move(alloc));
}

void carry_out(Edit& edit, const Node& node, const DrainStep& step) {
  if (step.is_complete) return complete_drain(edit, node);
  for (const Ref<Allocation>& alloc : step.to_move) {
    move_away(edit, *alloc);
  }
  for (const Ref<Allocation>& alloc : step.to_surge) {
    set_surge(edit, *alloc, true);
  }
  std::string description = step.waits_for.empty() ? "" : "The drain waits for " + step.waits_for;
  if (description == node.status_description) return;
  Node described = node;
  described.status_description = std::move(description);
  edit.put(std::move(described));
}

}  // namespace

void call_off_surges(Edit& edit, const std::string& node_id) {
  for (const Ref<Allocation>& alloc : edit.state().allocations_by_node().list(node_id)) {
    if (alloc->desired_transition.surge && !is_terminal(*alloc)) set_surge(edit, *alloc, std::nullopt);
  }
}

Drainer::Drainer(const Context& context)
    : context_(context), work_(context.executor, [this] { return step(); }) {
  for (const auto& [id, node] : context_.state().table<Node>().rows()) {
    if (node->drain_strategy) draining_.try_emplace(id);
  }
  work_.wake();
}

void Drainer::observe(const store::ChangeSet& changes) {
  for (const auto& [id, before, after] : changes.of<Node>()) {
    if (after && after->drain_strategy) {
      draining_.try_emplace(id);
    } else {
      draining_.erase(id);
    }
  }
  if (draining_.empty()) return;
  if (!changes.of<Node>().empty() || !changes.of<Job>().empty() || !changes.of<CsiClaim>().empty() ||
      !changes.of<CsiAttachment>().empty() ||
      std::ranges::any_of(changes.of<Allocation>(), may_advance_a_drain)) {
    needs_round_ = true;
    work_.wake();
  }
}

bool Drainer::step() {
  if (round_.empty() && std::exchange(needs_round_, false)) {
    for (const auto& [id, timer] : draining_) {
      round_.insert(id);
    }
  }
  if (round_.empty()) return false;
  const Ref<Node> node = context_.state().find<Node>(round_.extract(round_.begin()).value());
  if (!node || !node->drain_strategy) return true;

  Edit edit(context_);
  const DrainStrategy& strategy = *node->drain_strategy;
  if (strategy.deadline > 0s && !is_overdue(strategy, edit.now())) {
    draining_[node->id] = context_.executor.after(strategy.force_deadline - edit.now(), [this] {
      needs_round_ = true;
      work_.wake();
    });
  }
  carry_out(edit, *node, next_drain_step(edit.state(), *node, edit.now()));
  edit.commit();
  return true;
}

}  // namespace berth::server
