#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/time.hpp"

namespace berth::api {

// The kernel counts CPU time in steps of up to 10 ms, so a rate over less than this is mostly noise.
inline constexpr Duration sample_gap = 250ms;
// A rate over more than this no longer describes the present.
inline constexpr Duration sample_life = 1min;

// What earlier requests measured, so that the next can give a rate without waiting for a second sample.
// A Sample has an Instant `taken`.
template <class Sample>
class RecentSamples {
 public:
  // Takes the subject's present sample. Returns the latest one that is fit to compare it with, if any.
  std::optional<Sample> exchange(const std::string& subject, const Sample& sample) {
    drop_stale(sample.taken);
    Kept& kept = kept_.try_emplace(subject, Kept{.newer = sample}).first->second;
    if (sample.taken - kept.newer.taken >= sample_gap) kept.older = std::exchange(kept.newer, sample);
    if (kept.older && sample.taken - kept.older->taken > sample_life) kept.older.reset();
    return kept.older;
  }

 private:
  struct Kept {
    Sample newer;
    std::optional<Sample> older;
  };

  void drop_stale(Instant now) {
    if (now - swept_ < sample_life) return;
    swept_ = now;
    std::erase_if(kept_, [now](const auto& item) { return now - item.second.newer.taken > sample_life; });
  }

  std::map<std::string, Kept> kept_;
  Instant swept_;
};

}  // namespace berth::api
