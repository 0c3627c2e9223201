#include "client/alloc_table.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "client/lease/lease_keeper.hpp"
#include "client/mounts.hpp"
#include "client/room.hpp"
#include "client/shared_cores.hpp"
#include "client/task_events.hpp"
#include "client/volume_hook.hpp"
#include "model/plugin_tasks.hpp"

namespace berth::client {
namespace {

constexpr Duration time_to_leave = 2min;  // Beyond the kill timeout, for delays and poststop tasks.
constexpr Duration time_to_unmount = 10s;

// The server hears of a start only once it is stored here, so this shows that a record has been lost.
bool has_run_before(const Allocation& alloc) {
  if (alloc.client_status == ClientStatus::running) return true;
  return alloc.task_states && std::ranges::any_of(*alloc.task_states, [](const auto& task) {
           return task.second.started_at.has_value();
         });
}

}  // namespace

AllocTable::AllocTable(Surroundings surroundings, LocalStore& store, Session& session)
    : surroundings_(surroundings),
      store_(store),
      session_(session),
      contact_(surroundings.executor(), store),
      releases_(surroundings.executor(), surroundings.dependencies.to_release, [this] { tidy_soon(); }),
      collector_(surroundings, releases_,
                 {.is_in_handover = std::bind_front(&AllocTable::is_in_handover, this),
                  .progressed = [this] { tidy_soon(); }}) {
  store_.on_failure(lifetime_.guard([this] { advance_all(); }));
}

void AllocTable::restore(LocalStore::Contents contents) {
  contact_.restore();
  for (const std::string& id : contents.damaged) {
    log::error("client: the stored state of allocation {} is damaged; it is ended and reported as failed",
               quote(id));
    damaged_.insert(id);
  }
  std::set<std::string> run_ids;
  for (auto& [alloc, state] : contents.allocations) {
    for (const auto& [name, record] : state.tasks) {
      run_ids.insert(record.run_id);
    }
    add(std::move(alloc), std::move(state)).runner->resume();
  }
  for (const Releasable* kind : surroundings_.dependencies.to_release) {
    for (const std::string& id : kind->holders()) {
      if (!entries_.contains(id)) strays_.insert(id);
    }
  }
  leftovers_.clear(surroundings_.dependencies.drivers, run_ids, [this] {
    advance_all();
    surroundings_.mounts.advance_all();
    tidy_soon();
  });
  if (!entries_.empty()) log::info("client: restored {}", count_of(std::ssize(entries_), "allocation"));
  divide_cores();
  advance_all();
  collector_.retry_periodically();
}

void AllocTable::assign(const protocol::Assignments& assignments) {
  // All are taken in before any acts, since a replacement looks at what became of its predecessor.
  std::set<std::string> affected;
  for (const Ref<Allocation>& alloc : assignments.allocations) {
    if (alloc && take_in(*alloc)) affected.insert(alloc->id);
  }
  std::vector<std::string> removed = assignments.removed;
  if (assignments.complete) {
    heard_all_ = true;
    store_.note_records_restored();
    for (const auto& [id, entry] : entries_) {
      if (!affected.contains(id)) removed.push_back(id);
    }
  }
  for (const std::string& id : removed) {
    const auto found = entries_.find(id);
    if (found == entries_.end()) continue;
    found->second.forgotten = true;
    affected.insert(id);
  }
  divide_cores();
  for (const std::string& id : affected) {
    AllocRunner& runner = *entries_.at(id).runner;
    const bool was_missed =
        assignments.complete && runner.allocation().client_status == ClientStatus::unknown;
    was_missed ? runner.note_all(events::reconnected()) : runner.advance();
  }
  tidy_soon();
}

// Whether it has an entry now.
bool AllocTable::take_in(const Allocation& alloc) {
  if (const auto known = entries_.find(alloc.id); known != entries_.end()) {
    known->second.confirmed = true;
    known->second.forgotten = false;  // A restore has brought it back, so its end must be heard.
    known->second.runner->update(alloc);
    contact_.follow(known->second.runner->allocation());
    return true;
  }
  if (has_ended(alloc)) return false;

  const bool has_group = alloc.job && find_group(*alloc.job, alloc.task_group) != nullptr;
  AllocState state = has_group ? initial_state(alloc, present()) : AllocState();
  if (alloc.id.empty() || !fits(state, alloc)) {
    log::error("client: allocation {} came without a usable task group and is ignored", quote(alloc.id));
    return false;
  }
  // It may have run, and must not run twice. A restore can bring back one that only the mounts remember.
  if (damaged_.erase(alloc.id) > 0 || store_.identity().has_lost_records || has_run_before(alloc) ||
      surroundings_.mounts.has_record_of(alloc.id)) {
    state.stop_cause = StopCause::state_lost;
  }
  add(store_.save_allocation(alloc), std::move(state)).confirmed = true;
  return true;
}

AllocTable::Entry& AllocTable::add(Ref<Allocation> alloc, AllocState state) {
  Entry& entry = entries_[alloc->id];
  AllocRunner::Owner& owner = *this;
  entry.runner =
      std::make_unique<AllocRunner>(surroundings_, store_, owner, std::move(alloc), std::move(state));
  const AllocRunner& runner = *entry.runner;
  collector_.add(runner);
  if (awaits(runner.allocation(), TakeoverCue::images))
    entry.pull = std::make_unique<EarlyPull>(surroundings_, *entry.runner);
  contact_.follow(runner.allocation());
  surroundings_.lease.follow(runner.allocation());
  if (surroundings_.dependencies.disk_transfers != nullptr &&
      Handover::is_due(runner.allocation(), runner.state())) {
    entry.handover = std::make_unique<Handover>(
        surroundings_, *entry.runner,
        Handover::Callbacks{std::bind_front(&AllocTable::disk_of, this), [this] { tidy_soon(); }});
    handing_over_.insert(runner.allocation().id);
  }
  return entry;
}

std::vector<std::string> AllocTable::ids() const {
  std::vector<std::string> all;
  for (const auto& [id, entry] : entries_) {
    all.push_back(id);
  }
  return all;
}

AllocRunner* AllocTable::find(const std::string& alloc_id) const {
  return collector_.is_collected(alloc_id) ? nullptr : entries_.at(alloc_id).runner.get();
}

DiskStanding AllocTable::disk_of(const std::string& alloc_id) const {
  using Kind = DiskStanding::Kind;
  if (!collector_.is_intact(alloc_id)) return {Kind::absent};
  const Entry& entry = entries_.at(alloc_id);
  // Its end must be durable, or a crash could let it run again.
  const AllocRunner& runner = *entry.runner;
  if (entry.handover || !runner.has_ended() || !runner.is_saved() || !releases_.was_tried(alloc_id)) {
    return {Kind::in_use};
  }
  if (Handover::owns_disk(runner.state())) return {Kind::ready};
  return {Kind::never_used, runner.allocation().previous_allocation};
}

void AllocTable::advance_all() {
  for (const auto& [id, entry] : entries_) {
    entry.runner->advance();
  }
}

void AllocTable::divide_cores() {
  SharedCores cores(surroundings_.node);
  for (const auto& [id, entry] : entries_) {
    cores.count(entry.runner->allocation(), entry.runner->has_ended());
  }
  const std::vector<int> before = std::exchange(shared_cores_, cores.result());
  if (before != shared_cores_) advance_all();
}

Situation AllocTable::present() const {
  return {
      .now = surroundings_.executor().wall_time(),
      .boot_id = surroundings_.dependencies.boot_id,
      .max_kill_timeout = surroundings_.settings.max_kill_timeout,
  };
}

Situation AllocTable::situation_of(const AllocRunner& runner) const {
  const Entry& entry = entries_.at(runner.allocation().id);
  Situation situation = present();
  situation.confirmed = entry.confirmed;
  situation.hindrance = wait_for_writer(runner);
  if (!situation.hindrance && waits_for_room(runner)) situation.hindrance = events::waiting_for_room();
  situation.cut_off_at = contact_.cut_off_time(runner.allocation());
  situation.held_back =
      leftovers_.any() || entry.handover || waits_for_predecessor(runner) || situation.hindrance;

  const Allocation& alloc = runner.allocation();
  const std::optional<std::string> wait = surroundings_.mounts.wait_of(alloc);
  situation.lacks_volumes = wait.has_value();
  if (wait && !wait->empty()) situation.hindrance = events::waiting_for_volume(*wait);
  situation.is_fenced = is_fenced(alloc.id);
  situation.is_watched = surroundings_.lease.watches(alloc.id);
  situation.lease = surroundings_.lease.standing_of(alloc.id);

  const bool is_still_needed = runs_plugin(alloc) && awaits_unmounting();
  situation.abandoned = entry.forgotten || situation.is_fenced || (stopping_all_ && !is_still_needed);
  return situation;
}

// They may share static ports. A predecessor that was replaced before it began passes the wait on.
bool AllocTable::waits_for_predecessor(const AllocRunner& runner) const {
  if (runner.state().has_begun) return false;
  const AllocRunner* current = &runner;
  for (size_t steps = 0; steps < entries_.size(); ++steps) {
    const auto found = entries_.find(current->allocation().previous_allocation);
    if (found == entries_.end() || found->second.runner.get() == &runner) return false;
    current = found->second.runner.get();
    const bool is_leaving = is_terminal(current->allocation()) || found->second.forgotten;
    if (is_leaving && !releases_.was_tried(found->first)) return true;
  }
  return false;
}

// The servers name those whose room they knowingly gave it, but not those that they have given up for lost.
bool AllocTable::waits_for_room(const AllocRunner& runner) const {
  if (runner.state().has_begun || runner.state().stop_cause != StopCause::none) return false;
  const Allocation& newcomer = runner.allocation();
  const auto is_there = [this](const std::string& id) {
    return entries_.contains(id) && !releases_.was_tried(id);
  };
  if (std::ranges::any_of(newcomer.awaited_allocations, is_there)) return true;

  const Instant overdue =
      surroundings_.executor().now() - surroundings_.settings.max_kill_timeout - time_to_leave;
  std::vector<Occupant> occupants;
  for (const auto& [id, entry] : entries_) {
    const AllocatedResources* resources = entry.runner->allocation().allocated_resources.get();
    if (!entry.runner->state().has_begun || resources == nullptr) continue;
    if (entry.is_leaving() && releases_.was_tried(id)) continue;
    occupants.push_back(
        {resources, entry.is_leaving(), entry.leaving_since && *entry.leaving_since < overdue});
  }
  return newcomer.allocated_resources &&
         must_wait_for_room(*newcomer.allocated_resources, occupants, surroundings_.node);
}

// The server keeps writers apart too, but it counts a lost allocation as ended while its tasks may live on.
std::optional<TaskEvent> AllocTable::wait_for_writer(const AllocRunner& runner) const {
  // One that will never start has nothing to wait for, and its end must be reported.
  const bool may_begin = !runner.state().has_begun && runner.state().stop_cause == StopCause::none;
  if (!may_begin || grants_of(runner.allocation()).empty()) return std::nullopt;
  for (const auto& [id, entry] : entries_) {
    const AllocRunner& rival = *entry.runner;
    if (!rival.state().has_begun || rival.has_ended()) continue;
    if (const VolumeGrant* grant = contested_volume(runner.allocation(), rival.allocation())) {
      return events::waiting_for_writer(grant->name, id);
    }
  }
  return std::nullopt;
}

std::string AllocTable::user_of_volume(const std::string& volume_id) const {
  for (const auto& [id, entry] : entries_) {
    const bool holds =
        std::ranges::count(grants_of(entry.runner->allocation()), volume_id, &VolumeGrant::id) > 0;
    if (holds && !entry.runner->has_ended()) return id;
  }
  return "";
}

void AllocTable::on_durable(const protocol::AllocReport& report) {
  session_.report(report);
  if (is_vacated(report.id)) surroundings_.mounts.release_soon(report.id);
  if (!has_ended(report.client_status)) return;
  surroundings_.lease.forget(report.id);
  surroundings_.mounts.release_soon(report.id);
  tidy_soon();
}

bool AllocTable::is_over(const std::string& alloc_id) const {
  const auto found = entries_.find(alloc_id);
  return found == entries_.end() ? !leftovers_.any() : found->second.runner->has_ended_durably();
}

bool AllocTable::is_vacated(const std::string& alloc_id) const {
  if (surroundings_.lease.standing_of(alloc_id) != LeaseStanding::given_up) return false;
  return std::ranges::none_of(entries_.at(alloc_id).runner->state().tasks,
                              [](const auto& task) { return has_run(task.second); });
}

bool AllocTable::is_fenced(const std::string& alloc_id) const {
  return surroundings_.mounts.is_revoked(alloc_id) ||
         surroundings_.lease.standing_of(alloc_id) == LeaseStanding::forfeited;
}

void AllocTable::on_mounts_changed(const std::string& alloc_id) {
  if (AllocRunner* runner = find(alloc_id)) {
    runner->advance();
    if (is_fenced(alloc_id)) runner->kill_runs();
  }
  if (unmount_deadline_ && surroundings_.mounts.is_idle()) stop_waiting_for_mounts();
}

bool AllocTable::awaits_unmounting() const {
  return unmount_deadline_ && !surroundings_.mounts.is_idle();
}

void AllocTable::stop_waiting_for_mounts() {
  unmount_deadline_.reset();
  advance_all();
  tidy_soon();
}

void AllocTable::stop_all(std::function<void()> done) {
  stopping_all_ = true;
  const Duration patience = surroundings_.settings.max_kill_timeout + time_to_unmount;
  unmount_deadline_ = surroundings_.executor().after(patience, [this] { stop_waiting_for_mounts(); });
  awaiting_stop_.push_back(std::move(done));
  advance_all();
  tidy_soon();
}

void AllocTable::kill_all() {
  stop_waiting_for_mounts();
  for (const auto& [id, entry] : entries_) {
    entry.runner->kill_runs();
  }
}

void AllocTable::note_delivery() {
  if (awaits_delivery_) tidy_soon();
}

void AllocTable::tidy_soon() {
  if (!std::exchange(tidy_is_due_, true)) surroundings_.executor().post(lifetime_.guard([this] { tidy(); }));
}

void AllocTable::tidy() {
  tidy_is_due_ = false;
  divide_cores();
  erase_spent_records();
  advance_handovers();

  bool all_ended = !leftovers_.any();
  for (auto& [id, entry] : entries_) {
    if (!entry.leaving_since && entry.is_leaving()) entry.leaving_since = surroundings_.executor().now();
    if (!entry.runner->state().has_begun) entry.runner->advance();
    const bool has_ended = entry.runner->has_ended();
    if (has_ended) entry.pull.reset();
    if (entry.pull) entry.pull->advance();
    if (has_ended) contact_.forget(id);
    if (has_ended) releases_.begin(id);
    if (has_ended) collector_.consider(id, entry.forgotten);
    all_ended = all_ended && has_ended;
  }
  release_strays();
  collector_.make_room();
  discard_damaged();

  if (!all_ended || awaits_unmounting() || !releases_.all_were_tried()) return;
  for (auto& done : std::exchange(awaiting_stop_, {})) {
    // Posted, since it may destroy the client; after the save, so that drivers first forget the runs.
    const auto finish = [this, done = std::move(done)] { surroundings_.executor().post(done); };
    store_.condition() ? store_.when_durable(finish) : finish();
  }
}

// A record outlives its directory until the server knows of the end; without it the task could run again.
void AllocTable::erase_spent_records() {
  awaits_delivery_ = false;
  std::erase_if(entries_, [this](const auto& item) {
    const auto& [id, entry] = item;
    if (!entry.runner->has_ended() || !collector_.is_collected(id)) return false;
    if (!entry.runner->is_saved() || !(entry.forgotten || session_.is_delivered(id))) {
      awaits_delivery_ = true;
      return false;
    }
    store_.erase(id);
    session_.forget(id);
    releases_.forget(id);
    collector_.forget(id);
    return true;
  });
}

void AllocTable::advance_handovers() {
  std::erase_if(handing_over_, [this](const std::string& id) {
    std::unique_ptr<Handover>& handover = entries_.at(id).handover;
    if (handover->is_finished()) handover.reset();
    return handover == nullptr;
  });
  for (const std::string& id : handing_over_) {
    entries_.at(id).handover->advance();
  }
}

// On either side of one.
bool AllocTable::is_in_handover(const std::string& alloc_id) const {
  return std::ranges::any_of(handing_over_, [&](const std::string& id) {
    return id == alloc_id || entries_.at(id).handover->source() == alloc_id;
  });
}

// Not before their processes are gone.
void AllocTable::release_strays() {
  if (leftovers_.any()) return;
  for (const std::string& id : std::exchange(strays_, {})) {
    if (entries_.contains(id)) continue;
    releases_.begin(id);
    releases_.forget(id);
  }
}

// Those that the server has not asked for.
void AllocTable::discard_damaged() {
  if (!heard_all_ || leftovers_.any() || !releases_.all_were_tried()) return;
  for (const std::string& id : std::exchange(damaged_, {})) {
    surroundings_.dependencies.directories.remove(id, lifetime_.guard([this, id](const Status& status) {
      if (status && !entries_.contains(id)) store_.erase(id);
    }));
  }
}

}  // namespace berth::client
