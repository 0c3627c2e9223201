#pragma once

#include <functional>
#include <map>
#include <optional>

#include "replication/chunks.hpp"
#include "replication/layout.hpp"
#include "runtime/executor.hpp"

namespace berth::replication {

// Follows the log: catches up by reading, then watches, and begins again after any fault.
class Reader {
 public:
  // None may destroy the reader.
  struct Callbacks {
    std::function<Status(const Chunks&)> adopt;
    std::function<Status(const Chunks&)> follow;
    // The log has moved. Every entry that came before these marks has been taken.
    std::function<void()> moved;
  };

  // `taken` is the last entry that the state has, if it came from this log.
  Reader(Executor& executor, KeyValue& etcd, Layout layout, std::optional<Position> taken,
         Callbacks callbacks);

  const std::optional<Position>& taken() const { return taken_; }
  // Nothing unless it is watching.
  std::optional<Marks> marks() const { return is_watching_ ? std::optional(marks_) : std::nullopt; }
  // Why it is not, if that is known.
  const std::string& fault() const { return fault_; }

 private:
  using PairVisitor = std::function<Status(Pair)>;

  void begin(bool is_current = false);
  void take_marks(const Page& page, bool is_current);
  void forget_state();
  void read_base();
  void read_entries();
  void read_all(const KeyRange& keys, int64_t limit, const PairVisitor& visit,
                const std::function<void()>& then);
  void watch();
  void hear(Pair pair);
  Status take_chunk(Pair pair);
  void fail(const Error& why);

  Executor& executor_;
  KeyValue& etcd_;
  Layout layout_;
  Callbacks callbacks_;
  std::optional<Position> taken_;
  Marks marks_;
  int64_t revision_ = 0;                    // At which it is catching up.
  std::map<std::string, Chunks> arriving_;  // By tag.
  bool is_watching_ = false;
  std::string fault_;
  Subscription step_;
};

}  // namespace berth::replication
