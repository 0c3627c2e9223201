#include "server/launches/gatekeeper.hpp"

#include <utility>

#include "server/launches/dependency_waits.hpp"
#include "server/launches/turns.hpp"

namespace berth::server {
namespace {

std::string parent_key_of(const ChildTurn& turn) {
  return store::job_key(turn.namespace_, turn.parent_id);
}

bool bears_on_health(const store::Change<Allocation>& change) {
  const auto& [id, before, after] = change;
  return !before || !after || before->client_status != after->client_status ||
         before->desired_status != after->desired_status || before->job_spec_index != after->job_spec_index ||
         before->deployment_status != after->deployment_status || before->services != after->services;
}

}  // namespace

Gatekeeper::Gatekeeper(const Context& context)
    : context_(context), work_(context.executor, [this] {
        const bool admitted = admit_a_child();
        return review_a_wait() || admitted;
      }) {
  for (const auto& [key, turn] : context_.state().table<ChildTurn>().rows()) {
    if (turn->queued) parents_.insert(parent_key_of(*turn));
  }
  for (const auto& [key, wait] : context_.state().table<DependencyWait>().rows()) {
    round_.insert(key);
  }
  work_.wake();
}

void Gatekeeper::observe(const store::ChangeSet& changes) {
  for (const store::Change<ChildTurn>& change : changes.of<ChildTurn>()) {
    note_queue_of(parent_key_of(change.latest()));
  }
  for (const store::Change<Job>& change : changes.of<Job>()) {
    note_queue_of(change.key);
    note_change_of(change.key);
  }
  if (context_.state().table<DependencyWait>().size() == 0) return;
  for (const store::Change<DependencyWait>& change : changes.of<DependencyWait>()) {
    note_change_of(change.key);
  }
  for (const store::Change<Deployment>& change : changes.of<Deployment>()) {
    note_change_of(store::owner_key(change.latest()));
  }
  for (const store::Change<Allocation>& change : changes.of<Allocation>()) {
    if (bears_on_health(change)) note_change_of(store::owner_key(change.latest()));
  }
}

void Gatekeeper::note_queue_of(const std::string& parent_key) {
  if (context_.state().launches().children_of(parent_key).queued.empty()) return;
  parents_.insert(parent_key);
  work_.wake();
}

void Gatekeeper::note_change_of(const std::string& job_key) {
  if (context_.state().launches().waiting_for(job_key).empty()) return;
  changed_.insert(job_key);
  work_.wake();
}

// An admission is itself a change, and so brings its parent back for the next.
bool Gatekeeper::admit_a_child() {
  if (parents_.empty()) return false;
  Edit edit(context_);
  if (admit_next_child(edit, parents_.extract(parents_.begin()).value())) edit.commit();
  return true;
}

bool Gatekeeper::review_a_wait() {
  const store::State& state = context_.state();
  if (round_.empty()) {
    for (const std::string& key : std::exchange(changed_, {})) {
      const std::set<std::string>& waiting = state.launches().waiting_for(key);
      round_.insert(waiting.begin(), waiting.end());
    }
  }
  if (round_.empty()) return false;
  const std::string key = std::move(round_.extract(round_.begin()).value());
  if (!state.find<DependencyWait>(key)) return true;
  Edit edit(context_);
  start_unless_held_back(edit, *state.find<Job>(key));
  edit.commit();
  return true;
}

}  // namespace berth::server
