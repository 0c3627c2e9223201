#include "client/handover.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "client/server_call.hpp"
#include "client/task_events.hpp"
#include "model/disk_claim.hpp"

namespace berth::client {
namespace {

// Stored, so they must never change.
constexpr std::string_view holder_milestone = "disk-from:";
constexpr std::string_view settled_milestone = "disk-settled";

constexpr Duration first_pause = 100ms;
constexpr Duration longest_pause = 1s;
constexpr int max_failures = 5;

std::string holder_in(const AllocState& state) {
  for (const std::string& milestone : state.milestones) {
    if (milestone.starts_with(holder_milestone)) return milestone.substr(holder_milestone.size());
  }
  return "";
}

std::string disk_claim_target(const std::string& alloc_id) {
  return fmt::format("/v1/allocation/{}/disk", percent_encode(alloc_id));
}

// A task keeps only its latest events, so a new agent must not say again what the last one did.
std::string last_message_in(const AllocState& state) {
  if (state.tasks.empty()) return "";
  const auto& told = state.tasks.begin()->second.shown.events;
  return told.empty() ? "" : told.back().message;
}

std::string waiting_for(const std::string& source) {
  return fmt::format("Waiting for allocation {} to stop, to take over its data", short_id(source));
}

}  // namespace

bool Handover::owns_disk(const AllocState& state) {
  return state.has_begun || state.stop_cause == StopCause::state_lost ||
         std::ranges::count(state.milestones, settled_milestone) > 0;
}

bool Handover::is_due(const Allocation& alloc, const AllocState& state) {
  if (owns_disk(state) || alloc.previous_allocation.empty()) return false;
  return keeps_disk(group_of(alloc)) || !holder_in(state).empty();
}

Handover::Handover(Surroundings surroundings, AllocRunner& runner, Callbacks callbacks)
    : surroundings_(surroundings),
      runner_(runner),
      callbacks_(std::move(callbacks)),
      source_(runner.allocation().previous_allocation),
      committed_to_(holder_in(runner.state())),
      pause_(first_pause) {
  last_told_ = last_message_in(runner.state());
  if (!committed_to_.empty() && committed_to_ != id()) source_ = committed_to_;
}

void Handover::advance() {
  if (phase_ == Phase::working || phase_ == Phase::finished) return;
  if (!committed_to_.empty()) return commit(committed_to_);
  if (!runner_.has_ended()) {
    // Until it has taken over it may be dropped, and the next replacement would not look for the data here.
    const bool is_heir = !awaits(runner_.allocation(), TakeoverCue::images);
    if (phase_ == Phase::waiting && is_heir) look_for_source();
    return;
  }
  if (fetch_) return fetch_->cancel();
  clear_up([this] { finish(); });
}

void Handover::look_for_source() {
  const DiskStanding standing = callbacks_.standing_of(source_);
  phase_ = Phase::waiting;
  switch (standing.kind) {
    case DiskStanding::Kind::in_use:
      return tell(waiting_for(source_));
    case DiskStanding::Kind::never_used:
      return pass_over(standing.predecessor);
    case DiskStanding::Kind::ready:
      return commit(source_);
    case DiskStanding::Kind::absent:
      if (*group_of(runner_.allocation()).ephemeral_disk->migrate) return fetch();
      return check_absence("it is not on this node, and ephemeral_disk.migrate is off");
  }
}

void Handover::pass_over(const std::string& predecessor) {
  if (predecessor.empty()) return give_up("it never ran");
  source_ = predecessor;
  look_for_source();
}

void Handover::fetch() {
  phase_ = Phase::asking;
  const auto began = [this] {
    tell(fmt::format("Copying the data of allocation {} from its node", short_id(source_)));
  };
  fetch_ = std::make_unique<DiskFetch>(surroundings_, source_, id(), began,
                                       std::bind_front(&Handover::on_fetched, this));
}

void Handover::on_fetched(const DiskFetch::Outcome& outcome) {
  using Kind = DiskFetch::Outcome::Kind;
  fetch_.reset();
  if (outcome.kind != Kind::received && runner_.has_ended()) return advance();
  switch (outcome.kind) {
    case Kind::received:
      return commit(id());
    case Kind::never_used:
      return pass_over(outcome.text);
    case Kind::gone:
      return check_absence("it has been deleted");
    case Kind::not_yet:
      tell(waiting_for(source_));
      return retry();
    case Kind::unreachable:
      tell(fmt::format("Waiting to reach the node of allocation {}, to take over its data",
                       short_id(source_)));
      return check_node();
    case Kind::failed:
      log::warn("client: cannot copy the data of allocation {}: {}", short_id(source_), outcome.text);
      if (++failures_ < max_failures) return check_node();
      return give_up(fmt::format("{} copies failed, the last because: {}", failures_, outcome.text));
  }
}

void Handover::check_node() {
  const auto judge = [this](const Result<Response>& answer) {
    const Result<DiskClaim> claim = from_json<DiskClaim>(answer && answer->status == 200 ? answer->body : "");
    if (!claim || !claim->node_is_down) return retry();
    claim->fallback.empty() ? give_up("its node is down") : pass_over(claim->fallback);
  };
  step_ = ask_server(surroundings_, disk_claim_target(source_), judge);
}

// A node knows nothing of an allocation that was placed and lost while it was away. The server does.
void Handover::check_absence(const std::string& why) {
  phase_ = Phase::asking;
  const auto judge = [this, why](const Result<Response>& answer) {
    if (!answer || answer->status == 503) {
      tell(fmt::format("Waiting for a server to say who has the data of allocation {}", short_id(source_)));
      return retry();
    }
    const Result<DiskClaim> claim = from_json<DiskClaim>(answer->status == 200 ? answer->body : "");
    claim && !claim->fallback.empty() ? pass_over(claim->fallback) : give_up(why);
  };
  step_ = ask_server(surroundings_, disk_claim_target(source_), judge);
}

void Handover::retry() {
  step_ = surroundings_.executor().after(pause_, [this] { look_for_source(); });
  pause_ = std::min(pause_ * 2, longest_pause);
}

void Handover::commit(const std::string& holder) {
  phase_ = Phase::working;
  runner_.reach(std::string(holder_milestone) + holder,
                lifetime_.guard([this, holder] { prepare_and_move(holder, 0); }));
}

void Handover::prepare_and_move(const std::string& holder, size_t next_task) {
  const auto& tasks = group_of(runner_.allocation()).tasks;
  if (next_task < tasks.size()) {
    const auto go_on = [this, holder, next_task](const Status& made) {
      made ? prepare_and_move(holder, next_task + 1) : give_up(made.error().message);
    };
    const Task& task = tasks[next_task];
    return surroundings_.dependencies.directories.create(id(), task.name, task.user, lifetime_.guard(go_on));
  }
  DiskTransfers::Tasks names;
  for (const Task& task : tasks) {
    names.push_back(task.name);
  }
  const auto report = [this](const Status& moved) {
    settle(moved ? fmt::format("Took over the data of allocation {}", short_id(source_))
                 : fmt::format("Starting without some of the data of allocation {}: {}", short_id(source_),
                               moved.error().message));
  };
  surroundings_.dependencies.disk_transfers->move(holder, id(), names, lifetime_.guard(report));
}

void Handover::give_up(const std::string& why) {
  settle(fmt::format("Starting without the data of allocation {}: {}", short_id(source_), why));
}

void Handover::settle(const std::string& message) {
  clear_up([this, message] {
    tell(message);
    runner_.reach(std::string(settled_milestone), lifetime_.guard([this] { finish(); }));
  });
}

// What cannot be deleted now goes with the allocation's directory.
void Handover::clear_up(std::function<void()> then) {
  phase_ = Phase::working;
  step_ = {};
  surroundings_.dependencies.disk_transfers->discard(
      id(), lifetime_.guard([then = std::move(then)](const Status& /*deleted*/) { then(); }));
}

void Handover::finish() {
  phase_ = Phase::finished;
  callbacks_.finished();
}

void Handover::tell(const std::string& message) {
  if (std::exchange(last_told_, message) != message) runner_.note_all(events::disk_handover(message));
}

}  // namespace berth::client
