#include "replication/upkeep.hpp"

#include "base/log.hpp"

namespace berth::replication {
namespace {

constexpr Duration upkeep_interval = 20s;
constexpr int64_t least_waste_bytes = int64_t{32} << 20;
// To copy more would stop etcd's leader for longer than its callers wait.
constexpr int64_t most_bytes_for_leader = int64_t{64} << 20;

}  // namespace

bool should_defragment(const MemberStatus& status) {
  const int64_t waste = status.file_bytes - status.used_bytes;
  if (status.is_out_of_space) return waste > status.used_bytes / 8;
  if (status.id == status.leader && status.used_bytes > most_bytes_for_leader) return false;
  return waste > least_waste_bytes && waste > status.used_bytes;
}

Upkeep::Upkeep(Executor& executor, Random& random, EtcdMember& member, Duration history)
    : executor_(executor), random_(random), member_(member), history_(history) {
  rest();
}

// For a random time, so that the members seldom stand still together.
void Upkeep::rest() {
  const Duration pause = upkeep_interval / 2 + Duration(random_.below(upkeep_interval.count()));
  step_ = executor_.after(pause, [this] {
    step_ = member_.status([this](const Result<MemberStatus>& status) {
      status && !status->is_learner ? compact(*status) : rest();
    });
  });
}

void Upkeep::compact(const MemberStatus& status) {
  const Instant now = executor_.now();
  sightings_.push_back({now, status.revision});
  int64_t revision = 0;
  while (!sightings_.empty() && (status.is_out_of_space || now - sightings_.front().when >= history_)) {
    revision = sightings_.front().revision;
    sightings_.pop_front();
  }
  if (revision == 0) return defragment(status);
  // It is refused if another server has compacted further.
  step_ = member_.compact(revision, [this, status](const Status&) { defragment(status); });
}

void Upkeep::defragment(const MemberStatus& status) {
  if (!should_defragment(status)) return clear_alarm(status);
  step_ = member_.defragment([this, status](const Status& done) {
    if (!done) {
      log::warn("cannot defragment etcd: {}", done.error().message);
      return rest();
    }
    log::info("defragmented etcd, which used {} of its {} MiB", status.used_bytes >> 20,
              status.file_bytes >> 20);
    clear_alarm(status);
  });
}

// If there is still no room, the next write raises it again.
void Upkeep::clear_alarm(const MemberStatus& status) {
  if (!status.is_out_of_space) return rest();
  step_ = member_.clear_space_alarm(status.id, [this](const Status&) { rest(); });
}

}  // namespace berth::replication
