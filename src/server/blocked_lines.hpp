#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "store/state.hpp"

namespace berth::server {

// An evaluation's place in the order of running: by priority, then first come, first served.
struct Ticket {
  int negated_priority;
  uint64_t create_index;
  std::string id;
  auto operator<=>(const Ticket&) const = default;
};

inline Ticket ticket_for(const Evaluation& eval) {
  return {-eval.priority, eval.create_index, eval.id};
}

// Blocked evaluations of batch jobs that ask the same of a node stand in one line. Where the first finds no
// room neither would the rest, so freed room costs one try for each line and not one for each job.
class BlockedLines {
 public:
  // Returns whichever now stands behind another and need not be tried: this one, or the former first.
  std::optional<Ticket> join(const store::State& state, const Evaluation& eval);

  // Returns the one that has become first, if any.
  std::optional<Ticket> leave(const Evaluation& eval);

 private:
  using Lines = std::map<std::string, std::set<Ticket>>;

  Lines lines_;                                     // By what their jobs ask.
  std::map<std::string, Lines::iterator> line_of_;  // By the evaluation's ID.
};

}  // namespace berth::server
