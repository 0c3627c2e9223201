#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/blocked_lines.hpp"
#include "server/context.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Decides which evaluation runs when. All that it holds is rebuilt from the state when it is made.
class Evaluator {
 public:
  explicit Evaluator(const Context& context);

  void observe(const store::ChangeSet& changes);

 private:
  void track(const Evaluation& eval);
  void forget(const Evaluation& eval);
  void note_room_on(const std::string& node_id);
  void note_csi_change();
  void wake_blocked();
  void begin_round();
  bool step();

  const Context& context_;
  std::set<Ticket> due_;
  std::set<Ticket> blocked_;  // Without those that stand behind another in a line.
  BlockedLines lines_;
  std::set<Ticket> woken_;  // Blocked ones to try again. They take turns with those that are due.
  std::map<std::string, Subscription> delayed_;
  std::set<std::string> nodes_with_room_;
  bool csi_changed_ = false;
  std::optional<Instant> round_began_;
  std::optional<Subscription> rest_;
  bool has_waited_for_storage_ = false;
  bool last_was_due_ = false;
  SlicedWork work_;
  Lifetime lifetime_;
};

}  // namespace berth::server
