#include "client/ordered_calls.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace berth::client {
namespace {

using csi::Code;
using csi::Failure;
using csi::Reach;

// Empty for a call that need not wait for any other.
template <class Request>
std::string subject_of(const Request& request) {
  if constexpr (requires { request.volume; }) return "volume " + request.volume.text;
  if constexpr (std::is_same_v<Request, csi::CreateVolume>) return "name " + request.name.text;
  if constexpr (std::is_same_v<Request, csi::DeleteSnapshot>) return "snapshot " + request.snapshot_id;
  return "";
}

// The servers turn to another controller once this node is down, and the node may not know that it is. An
// attach or detach that it sent only then would undo whatever they have done since.
Duration longest_wait(const csi::Call& call, Duration deadline) {
  constexpr Duration while_surely_wanted = 1s;
  const bool moves_disk = std::holds_alternative<csi::ControllerPublishVolume>(call) ||
                          std::holds_alternative<csi::ControllerUnpublishVolume>(call);
  return moves_disk ? std::min(deadline, while_surely_wanted) : deadline;
}

}  // namespace

void OrderedCalls::call(csi::Call call, Duration deadline, Done done) {
  const std::string subject = std::visit([](const auto& request) { return subject_of(request); }, call);
  if (line_->knows_all_secrets()) line_->secrets.merge(csi::secrets_in(call));
  const uint64_t id = ++last_id_;
  Pending& pending =
      pending_[id] = {subject, std::move(call), saturating_add(executor_.now(), deadline), std::move(done)};
  pending.rpc = csi::rpc_of(pending.call);
  pending.asked_at = executor_.now();
  if (subject.empty() || !connection_) return send(id, nullptr);

  pending.patience = executor_.after(longest_wait(pending.call, deadline), [this, id] {
    finish(id, Failure{Code::deadline_exceeded, "an earlier call about the same volume is still running",
                       Reach::not_sent});
  });
  line_->turns.take(subject, lifetime_.guard(std::bind_front(&OrderedCalls::send, this, id)));
}

void OrderedCalls::send(uint64_t id, Turns::Turn turn) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return;
  if (!connection_)
    return finish(id, Failure{Code::unavailable, "the plugin is not running", Reach::not_sent});
  Pending& pending = found->second;
  const Duration left = pending.due - executor_.now();
  // The timer that limits its wait may be late, if this agent has stood still.
  const bool has_waited_too_long =
      executor_.now() - pending.asked_at > longest_wait(pending.call, pending.due - pending.asked_at);
  if (left <= 0s || has_waited_too_long)
    return finish(id, Failure{Code::deadline_exceeded, "its time was up", Reach::not_sent});
  pending.patience = {};
  pending.turn = std::move(turn);
  pending.was_sent = true;
  if (!pending.subject.empty()) pending.is_a_repeat = !unanswered_.insert(pending.subject).second;
  connection_->call(std::move(pending.call), left,
                    lifetime_.guard(std::bind_front(&OrderedCalls::finish, this, id)));
}

// Posted, so that `done` may close or destroy the connection, and runs even if this object is gone by then.
void OrderedCalls::finish(uint64_t id, const csi::Outcome<csi::Reply>& outcome) {
  const auto finished = pending_.extract(id);
  if (!finished) return;
  Pending& pending = finished.mapped();
  CallTally& tally = line_->tallies[std::string(pending.rpc)];
  ++tally.calls;
  tally.time += executor_.now() - pending.asked_at;
  if (!outcome) ++tally.errors[berth::to_string(outcome.failure().code)];
  const bool is_answered = outcome || csi::is_definite(outcome.failure());
  const bool began_nothing = !outcome && outcome.failure().reach == Reach::not_sent && !pending.is_a_repeat;
  if (pending.was_sent && (is_answered || began_nothing)) unanswered_.erase(pending.subject);
  executor_.post(std::bind_front(std::move(pending.done), outcome));
}

void OrderedCalls::abandon() {
  connection_.reset();
  const auto dropped = std::exchange(pending_, {});
}

void OrderedCalls::close() {
  connection_.reset();
  while (!pending_.empty()) {
    const auto& [id, pending] = *pending_.begin();
    finish(id, Failure{Code::unavailable, "the plugin has exited",
                       pending.was_sent ? Reach::unanswered : Reach::not_sent});
  }
}

}  // namespace berth::client
