#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/storage.hpp"

namespace berth {

// A StorageWrite as it is read back.
struct StoredWrite {
  std::string_view table;
  std::string_view key;
  std::optional<std::string_view> value;  // None for a deletion.
};

// Shows its writes in order, and stops at the visitor's first error.
using WriteSource = std::function<Status(const std::function<Status(const StoredWrite&)>&)>;

// The log that several servers share, as their leader sees it for one term.
class SharedLog {
 public:
  virtual ~SharedLog() = default;

  // Makes the writes one entry. `done` runs later, once a majority has it, or with the reason why it will
  // never appear. If neither can be known, the term ends and `done` never runs. One append at a time.
  //
  // Success also shows that this server still led at some moment after the call. With no writes, that is all.
  virtual void append(std::vector<StorageWrite> writes, std::function<void(Status)> done) = 0;
};

}  // namespace berth
