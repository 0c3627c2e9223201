#include "server/evaluator.hpp"

#include <algorithm>

#include "scheduler/scheduler.hpp"
#include "server/evaluations.hpp"
#include "server/scheduler_config.hpp"

namespace berth::server {
namespace {

// Whether the change may let in an allocation that did not fit before.
bool frees_something(const store::Change<Allocation>& change) {
  if (!change.before || !store::holds_resources(*change.before)) return false;
  return !change.after || !store::holds_resources(*change.after) ||
         change.after->desired_status != change.before->desired_status ||
         change.after->job->priority < change.before->job->priority;
}

// A claim that is leaving ties its disk to the node no longer, and one that has gone frees a slot.
bool frees_something(const store::Change<CsiClaim>& change) {
  if (!change.before || !change.after) return !change.after;
  const ClaimStep step = change.after->step;
  return step != change.before->step && (step == ClaimStep::withdrawn || step == ClaimStep::revoked);
}

bool frees_something(const store::Change<CsiAttachment>& change) {
  const auto takes_slot = [](const Ref<CsiAttachment>& attachment) {
    return attachment && attachment->step != AttachStep::detached;
  };
  return takes_slot(change.before) && !takes_slot(change.after);
}

// Nor do the claims on a draining node tie their disks to it.
bool frees_something(const store::Change<Node>& change) {
  return change.before && change.after && change.after->drain && !change.before->drain;
}

template <class T>
bool any_frees_something(const store::ChangeSet& changes) {
  return std::ranges::any_of(changes.of<T>(), [](const auto& change) { return frees_something(change); });
}

}  // namespace

Evaluator::Evaluator(const Context& context)
    : context_(context), work_(context.executor, [this] { return step(); }) {
  for (const auto& [id, eval] : context_.state().table<Evaluation>().rows()) {
    track(*eval);
  }
  // Room may have come up unobserved.
  woken_.merge(blocked_);
  work_.wake();
}

void Evaluator::observe(const store::ChangeSet& changes) {
  for (const auto& [id, before, after] : changes.of<Evaluation>()) {
    if (before) forget(*before);
    if (after) track(*after);
  }
  for (const auto& [id, before, after] : changes.of<Node>()) {
    if (after && accepts_work(*after)) note_room_on(id);
  }
  for (const store::Change<Allocation>& change : changes.of<Allocation>()) {
    if (frees_something(change)) note_room_on(change.before->node_id);
  }
  // The plugin that served it may now be evicted.
  for (const store::Change<CsiAttachment>& change : changes.of<CsiAttachment>()) {
    if (frees_something(change)) note_room_on(change.before->node_id);
  }
  if (!changes.of<SchedulerConfig>().empty()) {
    woken_.merge(blocked_);
    work_.wake();
  }
  if (!changes.of<CsiVolume>().empty() || any_frees_something<CsiClaim>(changes) ||
      any_frees_something<CsiAttachment>(changes) || any_frees_something<Node>(changes)) {
    note_csi_change();
  }
}

void Evaluator::track(const Evaluation& eval) {
  if (eval.status == EvalStatus::blocked) {
    blocked_.insert(ticket_for(eval));
    if (const std::optional<Ticket> behind = lines_.join(context_.state(), eval)) {
      blocked_.erase(*behind);
      woken_.erase(*behind);
    }
  }
  if (eval.status != EvalStatus::pending) return;
  const Timestamp now = context_.executor.wall_time();
  if (eval.wait_until.value_or(now) <= now) {
    due_.insert(ticket_for(eval));
    work_.wake();
    return;
  }
  // Looks again when the timer fires, since the wall clock may have been set back meanwhile.
  delayed_[eval.id] = context_.executor.after(
      *eval.wait_until - now, [this, id = eval.id] { track(*context_.state().find<Evaluation>(id)); });
}

void Evaluator::forget(const Evaluation& eval) {
  const Ticket ticket = ticket_for(eval);
  due_.erase(ticket);
  blocked_.erase(ticket);
  woken_.erase(ticket);
  delayed_.erase(eval.id);
  if (std::optional<Ticket> next = lines_.leave(eval)) {
    woken_.insert(*std::move(next));
    work_.wake();
  }
}

void Evaluator::note_room_on(const std::string& node_id) {
  if (blocked_.empty()) return;
  nodes_with_room_.insert(node_id);
  work_.wake();
}

void Evaluator::note_csi_change() {
  if (blocked_.empty()) return;
  csi_changed_ = true;
  work_.wake();
}

void Evaluator::wake_blocked() {
  // Past this, trying the evaluations costs less than asking which of them it is worth trying.
  constexpr size_t most_checks = 256;
  const std::set<std::string> node_ids = std::exchange(nodes_with_room_, {});
  const bool csi_changed = std::exchange(csi_changed_, false);
  if (node_ids.size() * blocked_.size() > most_checks) return woken_.merge(blocked_);

  const store::State& state = context_.state();
  std::erase_if(blocked_, [&](const Ticket& ticket) {
    const Ref<Job> job = state.find<Job>(store::owner_key(*state.find<Evaluation>(ticket.id)));
    // While a rollout is held, replacements run older versions, whose constraints may differ.
    const Ref<Deployment> rollout = job ? state.latest_deployment(*job) : nullptr;
    const bool mixes_versions =
        rollout && rollout->job_version > 0 && rollout->status != DeploymentStatus::successful;
    const auto suits = [&](const std::string& id) {
      const Ref<Node> node = state.find<Node>(id);
      return node && scheduler::could_run_on(*job, *node);
    };
    const bool may_fit = !job || mixes_versions || (csi_changed && scheduler::uses_csi(*job)) ||
                         std::ranges::any_of(node_ids, suits);
    if (may_fit) woken_.insert(ticket);
    return may_fit;
  });
}

// One round at a time, or steady churn would keep retrying the first few and never reach the rest.
// After a long round comes a rest as long, so that a deep queue cannot take a whole core.
void Evaluator::begin_round() {
  constexpr Duration long_round = 50ms;
  const Instant now = context_.executor.now();
  const Duration last_round = now - std::exchange(round_began_, std::nullopt).value_or(now);
  if (last_round > long_round) {
    rest_ = context_.executor.after(last_round, [this] {
      rest_.reset();
      work_.wake();
    });
  }
  if (rest_ || (nodes_with_room_.empty() && !csi_changed_)) return;
  wake_blocked();
  if (!woken_.empty()) round_began_ = now;
}

bool Evaluator::step() {
  if (scheduler_config(context_.state()).pause_eval_broker) return false;
  if (woken_.empty()) begin_round();
  if (due_.empty() && woken_.empty()) return false;
  // Each group takes at least one evaluation, however many other writers there are.
  if (context_.store.is_backed_up() && !has_waited_for_storage_) {
    context_.store.when_relieved(lifetime_.guard([this] {
      has_waited_for_storage_ = true;
      work_.wake();
    }));
    return false;
  }
  has_waited_for_storage_ = false;

  // Freed room goes to whoever has waited at a higher priority, or longer, but new work is never
  // stuck behind a long round.
  const bool take_due =
      !due_.empty() && (woken_.empty() || !last_was_due_ || *due_.begin() < *woken_.begin());
  last_was_due_ = take_due;
  std::set<Ticket>& queue = take_due ? due_ : woken_;
  const Ticket ticket = std::move(queue.extract(queue.begin()).value());
  if (!take_due) blocked_.insert(ticket);
  const Ref<Evaluation> eval = context_.state().find<Evaluation>(ticket.id);
  run_evaluation(context_, *eval);
  return true;
}

}  // namespace berth::server
