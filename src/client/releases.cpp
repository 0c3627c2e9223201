#include "client/releases.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/random.hpp"

namespace berth::client {
namespace {

Duration pause_after(int attempts) {
  constexpr int most_doublings = 6;
  return 1s * (1 << std::min(attempts - 1, most_doublings));
}

}  // namespace

void Releases::begin(const std::string& alloc_id) {
  if (!progress_.try_emplace(alloc_id).second) return;
  executor_.post(lifetime_.guard([this, alloc_id] { release_from(alloc_id, 0, {}); }));
}

void Releases::forget(const std::string& alloc_id) {
  if (outcome(alloc_id)) {
    progress_.erase(alloc_id);
  } else if (const auto found = progress_.find(alloc_id); found != progress_.end()) {
    found->second.forgotten = true;
  }
}

bool Releases::was_tried(const std::string& alloc_id) const {
  const auto found = progress_.find(alloc_id);
  return found != progress_.end() && found->second.attempts > 0;
}

bool Releases::all_were_tried() const {
  return std::ranges::all_of(progress_, [](const auto& entry) { return entry.second.attempts > 0; });
}

Status Releases::outcome(const std::string& alloc_id) const {
  if (!was_tried(alloc_id))
    return make_error(ErrorKind::conflict, "its network and mounts are still in place");
  return progress_.at(alloc_id).outcome;
}

// One kind's failure does not keep the others from their turn.
void Releases::release_from(const std::string& alloc_id, size_t kind, Status so_far) {
  if (kind == kinds_.size()) return conclude(alloc_id, std::move(so_far));
  kinds_[kind]->release(alloc_id, lifetime_.guard([this, alloc_id, kind, so_far](const Status& status) {
    release_from(alloc_id, kind + 1, so_far ? status : so_far);
  }));
}

void Releases::conclude(const std::string& alloc_id, Status outcome) {
  Progress& progress = progress_.at(alloc_id);
  ++progress.attempts;
  progress.outcome = std::move(outcome);
  if (!progress.outcome) {
    const Duration pause = pause_after(progress.attempts);
    log::warn("client: cannot clean up after allocation {}: {}; trying again in {}", short_id(alloc_id),
              progress.outcome.error().message, format_duration(pause));
    progress.retry = executor_.after(pause, [this, alloc_id] { release_from(alloc_id, 0, {}); });
  } else if (progress.forgotten) {
    progress_.erase(alloc_id);
  }
  progressed_();
}

}  // namespace berth::client
