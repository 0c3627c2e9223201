#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/alloc_runner.hpp"
#include "client/contact_clock.hpp"
#include "client/directory_collector.hpp"
#include "client/early_pull.hpp"
#include "client/handover.hpp"
#include "client/leftovers.hpp"
#include "client/local_store.hpp"
#include "client/releases.hpp"
#include "client/session.hpp"
#include "client/surroundings.hpp"

namespace berth::client {

// The node's allocations, from their assignment to the deletion of their records.
class AllocTable final : private AllocRunner::Owner {
 public:
  AllocTable(Surroundings surroundings, LocalStore& store, Session& session);

  void restore(LocalStore::Contents contents);
  void assign(const protocol::Assignments& assignments);

  void note_contact(Instant asked_at, Duration ttl) { contact_.renew(asked_at, ttl); }

  std::vector<std::string> ids() const;
  // Null once it has been collected.
  AllocRunner* find(const std::string& alloc_id) const;
  DiskStanding disk_of(const std::string& alloc_id) const;

  // An allocation that holds the dynamic host volume and has not ended, or "".
  std::string user_of_volume(const std::string& volume_id) const;

  // No process of it is left, none will start, and that is durable.
  bool is_over(const std::string& alloc_id) const;
  // Its tasks have stopped for want of a lease.
  bool is_vacated(const std::string& alloc_id) const;
  void on_mounts_changed(const std::string& alloc_id);

  DirectoryCollector& collector() { return collector_; }
  void stop_all(std::function<void()> done);
  void kill_all();

  // A server has stored the reports that were sent.
  void note_delivery();

 private:
  struct Entry {
    std::unique_ptr<AllocRunner> runner;
    std::unique_ptr<Handover> handover;  // Until it has its predecessor's disk, or has given up on it.
    std::unique_ptr<EarlyPull> pull;
    bool confirmed = false;
    bool forgotten = false;  // By the server.
    std::optional<Instant> leaving_since;

    // Of one that was forgotten, a restarted agent knows only that it has begun to stop.
    bool is_leaving() const {
      return is_terminal(runner->allocation()) || forgotten || runner->has_ended() ||
             runner->state().stop_cause != StopCause::none;
    }
  };

  Situation situation_of(const AllocRunner& runner) const override;
  const std::vector<int>& shared_cores() const override { return shared_cores_; }
  void on_durable(const protocol::AllocReport& report) override;
  void on_ended() override { tidy_soon(); }

  Situation present() const;
  bool is_fenced(const std::string& alloc_id) const;
  bool awaits_unmounting() const;
  void stop_waiting_for_mounts();
  bool waits_for_predecessor(const AllocRunner& runner) const;
  bool waits_for_room(const AllocRunner& runner) const;
  std::optional<TaskEvent> wait_for_writer(const AllocRunner& runner) const;
  Entry& add(Ref<Allocation> alloc, AllocState state);
  bool take_in(const Allocation& alloc);
  void advance_all();
  void divide_cores();

  // Soon does what the ends of allocations and the delivery of their reports make possible.
  void tidy_soon();
  void tidy();
  void erase_spent_records();
  void advance_handovers();
  bool is_in_handover(const std::string& alloc_id) const;
  void release_strays();
  void discard_damaged();

  Surroundings surroundings_;
  LocalStore& store_;
  Session& session_;

  std::map<std::string, Entry> entries_;
  std::set<std::string> damaged_;  // Stored, but not readable.
  ContactClock contact_;
  Leftovers leftovers_;
  Releases releases_;
  DirectoryCollector collector_;
  std::set<std::string> handing_over_;  // The entries that have a handover.
  std::set<std::string> strays_;        // Hold something on the machine, and have no record.
  bool heard_all_ = false;              // A complete list has come from a server.

  std::vector<int> shared_cores_;

  bool stopping_all_ = false;
  std::optional<Subscription> unmount_deadline_;  // While a stop of all waits for the volumes to be released.
  std::vector<std::function<void()>> awaiting_stop_;
  bool tidy_is_due_ = false;
  bool awaits_delivery_ = false;  // A record is kept until its end has been reported.
  Lifetime lifetime_;
};

}  // namespace berth::client
