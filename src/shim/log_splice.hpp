#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace berth::shim {

// Makes one unbroken stream of a container's live output and, after a break, of a replay of the engine's log.
//
// Live output has no positions, and the engine's log may have been rotated. So the place to go on from is
// the last one, among the entries from before the break, at which the last few lines that were passed on
// appear. Times are nanoseconds since 1970.
class LogSplice {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit LogSplice(Sink sink) : sink_(std::move(sink)) {}

  void live(std::string_view bytes, int64_t now);
  void live_ended(int64_t now) { horizon_ = now; }

  // Returns the time from which the replay must start, or INT64_MAX if nothing has been passed on yet.
  int64_t begin_replay();
  // Entries of the engine's log, each as "TIME text".
  void replay(std::string_view bytes, bool ends_entry);
  // The replay has ended or fallen quiet, so what was held back is new.
  void settle();

 private:
  static constexpr size_t remembered_lines = 4;
  static constexpr uint64_t empty_hash = 14695981039346656037U;

  // How a stream ends.
  struct Ending {
    std::array<uint64_t, remembered_lines> lines{};  // Hashes, the latest last. Zero for none.
    std::array<int64_t, remembered_lines> times{};
    uint64_t open_line = empty_hash;
    size_t open_bytes = 0;

    void extend(std::string_view bytes, int64_t time);
    bool ends_with(const Ending& other) const;
  };

  void take_entry(std::string_view entry);
  void pass_on(std::string_view bytes, int64_t time);

  Sink sink_;
  Ending passed_;
  int64_t horizon_ = 0;  // No later entry has been passed on.

  Ending sought_;
  Ending replayed_;
  bool found_ = false;
  bool caught_up_ = false;
  std::string entry_;
  int64_t entry_time_ = 0;
  std::string held_;  // What follows the best place so far.
};

}  // namespace berth::shim
