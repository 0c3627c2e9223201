#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/lease/lease_files.hpp"
#include "client/lease/peer_probes.hpp"
#include "client/lease/standing.hpp"
#include "client/lease/vouch_round.hpp"
#include "protocol/messages.hpp"

namespace berth::client {

// The node's lease: takes in its terms and renewals, asks the vouchers when no leader answers, and passes the
// deadline on to the shims. Without LeaseFiles and Peers it binds nothing and reports nothing.
class LeaseKeeper {
 public:
  // None runs inside a call to the keeper, but for the first three, which only read.
  struct Callbacks {
    std::function<bool(const std::string& alloc_id)> is_revoked;
    std::function<bool(const std::string& alloc_id)> has_runs;
    std::function<bool(const std::string& alloc_id)> has_unwatched_runs;
    std::function<void(const std::string& alloc_id)> changed;  // Its standing may have.
    std::function<void(const std::string& alloc_id)> was_frozen;
    std::function<void(const protocol::LeaseReport&)> report;
  };

  LeaseKeeper(const Dependencies& dependencies, LocalStore& store, bool is_beside_server,
              Callbacks callbacks);

  // Once the store is loaded, and before the allocations are restored.
  void restore();

  // For each allocation, from its arrival until it has ended durably.
  void follow(const Allocation& alloc);
  void forget(const std::string& alloc_id);

  // Once its allocations and grants have been taken in.
  void assign(const protocol::Assignments& assignments);
  void try_candidates(const protocol::Candidates& candidates);
  // The leader has answered what was sent at that time since the boot.
  void renew(Duration asked_at);

  bool is_enabled() const { return files_ != nullptr; }
  // Whether the allocation's shims are given a lease file.
  bool watches(const std::string& alloc_id) const { return written_.contains(alloc_id); }
  // That file, brought up to date.
  Result<std::string> file_for_start(const std::string& alloc_id);

  LeaseStanding standing_of(const std::string& alloc_id) const;
  LeaseTally tally() const;

 private:
  const LeaseOffer& offer() const;
  bool binds(const std::string& alloc_id) const;
  bool binds_any() const;
  bool is_forfeited(const std::string& alloc_id) const;
  void extend(Duration asked_at);

  void review_soon();
  void review();
  void follow_clock(Duration now);
  void ask_vouchers(Duration now);
  Status write_file(const std::string& alloc_id);
  bool write_files();
  void report();

  const Dependencies& dependencies_;
  LeaseFiles* files_;
  LocalStore& store_;
  bool is_beside_server_;
  Callbacks callbacks_;
  PeerProbes probes_;

  // These times count from the boot.
  Duration until_{};
  std::optional<Duration> last_answered_;  // By a leader.
  std::optional<Duration> stop_at_;        // Once the lease is found to be over.
  Duration next_round_{};
  bool has_given_up_ = false;
  std::unique_ptr<VouchRound> round_;

  std::map<std::string, std::optional<LeaseDeadline>> written_;  // By allocation.
  std::optional<LeaseDeadline> written_for_node_;
  std::optional<LeaseOffer> stored_offer_;  // The latest that is known to be durable.
  uint64_t accepted_ = 0;
  std::optional<protocol::LeaseReport> reported_;
  bool has_write_failed_ = false;
  LeaseTally tally_;

  bool is_review_due_ = false;
  bool has_news_ = false;  // For the allocations.
  bool has_swept_ = false;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
