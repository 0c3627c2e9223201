#include "client/directory_collector.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "base/log.hpp"
#include "model/disk_claim.hpp"

namespace berth::client {
namespace {

Timestamp finished_at(const AllocState& state) {
  Timestamp latest;
  for (const auto& [name, record] : state.tasks) {
    latest = std::max(latest, record.shown.finished_at.value_or(Timestamp()));
  }
  return latest;
}

}  // namespace

DirectoryCollector::DirectoryCollector(Surroundings surroundings, Releases& releases, Callbacks callbacks)
    : surroundings_(surroundings),
      releases_(releases),
      callbacks_(std::move(callbacks)),
      kept_disks_(surroundings, callbacks_.progressed) {}

void DirectoryCollector::add(const AllocRunner& runner) {
  entries_[runner.allocation().id].runner = &runner;
}

void DirectoryCollector::forget(const std::string& alloc_id) {
  entries_.erase(alloc_id);
  kept_disks_.forget(alloc_id);
}

bool DirectoryCollector::is_collected(const std::string& alloc_id) const {
  const auto found = entries_.find(alloc_id);
  return found == entries_.end() || found->second.directory == Directory::removed;
}

bool DirectoryCollector::is_intact(const std::string& alloc_id) const {
  const auto found = entries_.find(alloc_id);
  return found != entries_.end() &&
         (found->second.directory == Directory::kept || found->second.directory == Directory::unwanted);
}

void DirectoryCollector::consider(const std::string& alloc_id, bool is_forgotten) {
  Entry& entry = entries_.at(alloc_id);
  const bool is_kept = entry.directory == Directory::kept;
  if (is_kept) kept_disks_.ask_about(entry.runner->allocation());
  // A restored server forgets an allocation that it never stopped, whose disk may be the only copy.
  const Allocation& alloc = entry.runner->allocation();
  const bool may_be_precious = !is_terminal(alloc) && keeps_disk(group_of(alloc));
  if (entry.directory == Directory::unwanted || (is_kept && is_forgotten && !may_be_precious))
    remove_directory(alloc_id, entry);
}

void DirectoryCollector::make_room() {
  collect_excess();
  relieve_disk();
}

bool DirectoryCollector::holds_wanted_data(const Entry& entry) const {
  const Allocation& alloc = entry.runner->allocation();
  return callbacks_.is_in_handover(alloc.id) || kept_disks_.is_wanted(alloc);
}

// Those whose directories may go to make room, oldest first.
std::vector<std::string> DirectoryCollector::collectable() const {
  std::vector<std::pair<Timestamp, std::string>> ended;
  for (const auto& [id, entry] : entries_) {
    if (entry.directory != Directory::kept || !entry.runner->has_ended() || holds_wanted_data(entry))
      continue;
    ended.emplace_back(finished_at(entry.runner->state()), id);
  }
  std::ranges::sort(ended);
  const auto ids = std::views::values(ended);
  return {ids.begin(), ids.end()};
}

void DirectoryCollector::collect_excess() {
  const auto is_kept = [](const auto& item) { return item.second.directory == Directory::kept; };
  int64_t excess = std::ranges::count_if(entries_, is_kept) - surroundings_.settings.gc_max_allocs;
  if (excess <= 0) return;
  for (const std::string& id : collectable()) {
    if (excess-- > 0) remove_directory(id, entries_.at(id));
  }
}

// One directory for each measurement, so that no more go than must.
void DirectoryCollector::relieve_disk() {
  const bool is_making_room = std::ranges::any_of(entries_, [](const auto& item) {
    return item.second.directory == Directory::unwanted || item.second.directory == Directory::removing;
  });
  if (is_making_room || measuring_disk_ || collectable().empty()) return;
  measuring_disk_ = true;
  surroundings_.dependencies.directories.measure(lifetime_.guard([this](DiskUse use) {
    measuring_disk_ = false;
    const Settings& settings = surroundings_.settings;
    if (use.bytes <= settings.gc_disk_usage_threshold && use.inodes <= settings.gc_inode_usage_threshold)
      return;
    const std::vector<std::string> ids = collectable();
    if (ids.empty()) return;
    log::info(
        "client: deleting the directory of allocation {}, since {:.0f}% of the disk and {:.0f}% of its "
        "inodes are in use",
        short_id(ids.front()), use.bytes, use.inodes);
    remove_directory(ids.front(), entries_.at(ids.front()));
  }));
}

void DirectoryCollector::collect(const std::string& alloc_id, Done done) {
  const AllocRunner* runner = is_collected(alloc_id) ? nullptr : entries_.at(alloc_id).runner;
  if (runner == nullptr || !runner->has_ended()) {
    const Error error = runner == nullptr
                            ? not_found("this node has no allocation {}", quote(alloc_id))
                            : make_error(ErrorKind::conflict, "allocation {} has not ended; stop it first",
                                         short_id(alloc_id));
    return surroundings_.executor().post([done = std::move(done), error] { done(error); });
  }
  Entry& entry = entries_.at(alloc_id);
  entry.awaiting_removal.push_back(std::move(done));
  if (entry.directory != Directory::removing) remove_directory(alloc_id, entry);
}

void DirectoryCollector::collect_all(Done done) {
  struct Progress {
    size_t left = 1;
    Status status;
  };
  const auto progress = std::make_shared<Progress>();
  const auto count_down = [progress, done = std::move(done)](Status status) {
    if (progress->status) progress->status = std::move(status);
    if (--progress->left == 0) done(progress->status);
  };
  for (const auto& [id, entry] : entries_) {
    if (entry.directory == Directory::removed || !entry.runner->has_ended() || holds_wanted_data(entry))
      continue;
    ++progress->left;
    collect(id, count_down);
  }
  surroundings_.executor().post([count_down] { count_down({}); });
}

void DirectoryCollector::remove_directory(const std::string& alloc_id, Entry& entry) {
  if (!releases_.was_tried(alloc_id) || callbacks_.is_in_handover(alloc_id)) {
    entry.directory = Directory::unwanted;
    return releases_.begin(alloc_id);
  }
  entry.directory = Directory::removing;
  auto done =
      lifetime_.guard([this, alloc_id](const Status& status) { on_directory_removed(alloc_id, status); });
  const Status released = releases_.outcome(alloc_id);
  if (!released) return surroundings_.executor().post([done, released]() mutable { done(released); });
  surroundings_.dependencies.directories.remove(alloc_id, std::move(done));
}

void DirectoryCollector::on_directory_removed(const std::string& alloc_id, const Status& status) {
  if (!status) {
    log::warn("client: cannot delete the directory of allocation {} yet: {}", short_id(alloc_id),
              status.error().message);
  }
  Entry& entry = entries_.at(alloc_id);
  entry.directory = status ? Directory::removed : Directory::stuck;
  callbacks_.progressed();
  for (const Done& done : std::exchange(entry.awaiting_removal, {})) {
    done(status);
  }
}

void DirectoryCollector::retry_periodically() {
  for (auto& [id, entry] : entries_) {
    if (entry.directory == Directory::stuck) remove_directory(id, entry);
  }
  kept_disks_.ask_again();
  callbacks_.progressed();
  const Duration interval = std::max<Duration>(surroundings_.settings.gc_interval, 100ms);
  retry_timer_ = surroundings_.executor().after(interval, [this] { retry_periodically(); });
}

}  // namespace berth::client
