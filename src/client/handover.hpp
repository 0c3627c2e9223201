#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/alloc_runner.hpp"
#include "client/disk_fetch.hpp"
#include "client/disk_transfers.hpp"

namespace berth::client {

// Gives a replacement its predecessor's disk, before any of its tasks is set up.
//
// Two milestones make that safe against a crash. The first names where the data lies complete on this
// node: with the predecessor, or in the holding area. From then on the move is carried through, even if
// the replacement is stopped. The second says that there is nothing more to do, with or without data.
class Handover {
 public:
  struct Callbacks {
    std::function<DiskStanding(const std::string& alloc_id)> standing_of;  // On this node.
    std::function<void()> finished;                                        // It must not destroy this.
  };

  static bool is_due(const Allocation& alloc, const AllocState& state);
  // Whether its directories hold all that it will ever pass on, once it has ended.
  static bool owns_disk(const AllocState& state);

  Handover(Surroundings surroundings, AllocRunner& runner, Callbacks callbacks);

  // Call it whenever an allocation on this node may have ended.
  void advance();

  bool is_finished() const { return phase_ == Phase::finished; }
  // The allocation whose disk it waits for or moves.
  const std::string& source() const { return source_; }

 private:
  enum class Phase : uint8_t { waiting, asking, working, finished };

  void look_for_source();
  void pass_over(const std::string& predecessor);
  void fetch();
  void on_fetched(const DiskFetch::Outcome& outcome);
  void check_node();
  void check_absence(const std::string& why);
  void retry();

  void commit(const std::string& holder);
  void prepare_and_move(const std::string& holder, size_t next_task);
  void give_up(const std::string& why);
  void settle(const std::string& message);
  void clear_up(std::function<void()> then);
  void finish();
  void tell(const std::string& message);

  const std::string& id() const { return runner_.allocation().id; }

  Surroundings surroundings_;
  AllocRunner& runner_;
  Callbacks callbacks_;
  Phase phase_ = Phase::waiting;
  std::string source_;
  std::string committed_to_;  // The first milestone, as found at start-up.
  std::string last_told_;
  int failures_ = 0;
  Duration pause_;
  std::unique_ptr<DiskFetch> fetch_;
  Subscription step_;
  Lifetime lifetime_;
};

}  // namespace berth::client
