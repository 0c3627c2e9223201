#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "docker/image_calls.hpp"
#include "docker/options.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"

namespace berth::docker {

// One name that this agent gave to an image, by a pull or a load.
struct LedgerEntry {
  std::string reference;
  std::string id;         // Empty while the outcome is not known.
  std::string former_id;  // Until then, what the name stood for before.
  bool operator==(const LedgerEntry&) const = default;
};

// Removes the images that this agent brought, and no others, once nothing has held them for `image_delay`.
class ImageCleaner {
 public:
  static Result<std::unique_ptr<ImageCleaner>> open(const CleanUp& options, std::string ledger_path,
                                                    const Engine& engine, Executor& executor);

  void hold(const std::string& holder, const std::string& image_id);
  void release(const std::string& holder);

  // Before a pull or load. `noted` runs later, once a crash can no longer lose the image. While the
  // subscription lasts the name is left alone; afterwards the engine is asked what became of it.
  Subscription expect(const std::string& reference, const std::string& former_id,
                      std::function<void()> noted);

  // Odd while a removal is under way, and never the same after one as before. What the engine said of an
  // image is still true if this was the same even number throughout.
  uint64_t removal_count() const { return removal_count_; }

 private:
  ImageCleaner(const CleanUp& options, std::string ledger_path, const Engine& engine, Executor& executor);

  bool is_held(const std::string& image_id) const;
  void plan();
  void settle(const LedgerEntry& entry);
  void examine(const LedgerEntry& entry);
  void examine_nameless(const LedgerEntry& entry);
  void remove(const LedgerEntry& entry, const std::string& name);
  void conclude(const LedgerEntry& entry, const Status& status);
  void save();

  CleanUp options_;
  std::string ledger_path_;
  const Engine& engine_;
  Executor& executor_;

  struct Tracked {
    LedgerEntry entry;
    Instant due;  // When to look at it next, unless it is held or expected.
  };
  std::vector<Tracked> ledger_;
  std::map<std::string, std::string> holds_;  // Image IDs by holder.
  std::multiset<std::string> expected_;

  bool busy_ = false;
  uint64_t removal_count_ = 0;
  Subscription step_;

  bool saving_ = false;
  bool unsaved_ = false;
  std::vector<std::function<void()>> after_next_save_;
  Lifetime lifetime_;
};

}  // namespace berth::docker
