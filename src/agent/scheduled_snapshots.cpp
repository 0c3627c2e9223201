#include "agent/scheduled_snapshots.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "server/recovery/saved_state.hpp"

namespace berth::agent {
namespace {

constexpr int64_t snapshots_retained = 24;
constexpr Duration longest_snapshot_retry = 1min;
constexpr Duration wait_for_state = 1s;

}  // namespace

void ScheduledSnapshots::start(const config::AgentConfig& config, const server::Context& context) {
  const config::SnapshotSchedule& block = config.server.snapshots;
  if (block.interval <= 0s) return;
  context_ = &context;
  interval_ = block.interval;
  started_ = context.executor.wall_time();
  shelf_ =
      share(snapshot::Shelf(block.directory.empty() ? config.data_dir + "/snapshots" : block.directory,
                            config.name, static_cast<size_t>(block.retain.value_or(snapshots_retained))));
  // The directory may be on a network, and hang.
  compute(
      context.executor, [shelf = shelf_] { return shelf->latest(); },
      lifetime_.guard([this](std::optional<Timestamp> latest) {
        last_good_ = latest;
        take_after(latest ? interval_ - std::max(started_ - *latest, Duration()) : 0s);
      }));
}

void ScheduledSnapshots::take_after(Duration delay) {
  timer_ = context_->executor.after(std::clamp(delay, Duration(), interval_), [this] { take(); });
}

void ScheduledSnapshots::take() {
  const Result<Ref<snapshot::Contents>> contents = server::capture_state(*context_);
  if (!contents) return take_after(wait_for_state);
  context_->store.when_durable(lifetime_.guard([this, contents = *contents](const Status& durable) {
    durable ? write(contents) : retry(durable.error());
  }));
}

void ScheduledSnapshots::write(const Ref<snapshot::Contents>& contents) {
  const Timestamp created = contents->origin.created;
  const bool is_shared = context_->store.is_shared();
  const auto store = [shelf = shelf_, contents, created, is_shared] {
    const Result<snapshot::Sizes> sizes = shelf->add(contents);
    // One that cannot be restored must not push out those that can.
    const bool is_good = sizes && snapshot::check_restorable(*sizes, is_shared);
    return std::pair(sizes, is_good ? shelf->prune(created) : Status());
  };
  const auto note = [this, created, is_shared,
                     index = contents->index](const std::pair<Result<snapshot::Sizes>, Status>& outcome) {
    const auto& [sizes, pruned] = outcome;
    if (!sizes) return retry(sizes.error());
    log::info("took a scheduled snapshot of index {}, of {} bytes", index, sizes->file);
    if (!pruned) log::warn("an old snapshot stays: {}", pruned.error().message);
    if (const Status restorable = snapshot::check_restorable(*sizes, is_shared); !restorable) {
      log::error("the snapshot is too large: {}", restorable.error().message);
      ++failures_;
    } else {
      last_good_ = created;
    }
    take_after(interval_ - std::max(context_->executor.wall_time() - created, Duration()));
  };
  compute(context_->executor, store, lifetime_.guard(note));
}

void ScheduledSnapshots::retry(const Error& why) {
  log::error("the scheduled snapshot failed: {}", why.message);
  ++failures_;
  take_after(longest_snapshot_retry);
}

api::MetricsSource ScheduledSnapshots::metrics() const {
  return [this](const auto& done) {
    if (context_ == nullptr) return done([](const api::MetricWriter&) {});
    // With none yet, it counts from the start, so that an alert on the age fires all the same.
    const Duration age = context_->executor.wall_time() - last_good_.value_or(started_);
    done([age, failures = failures_](const api::MetricWriter& out) {
      out.gauge("berth.snapshots.age_seconds", api::seconds_in(age));
      out.counter("berth.snapshots.failures", failures);
    });
  };
}

}  // namespace berth::agent
