#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth {

struct StorageWrite {
  std::string table;
  std::string key;  // Any bytes.
  // Produces the value, perhaps on another thread. Empty to delete the key.
  std::function<std::string()> value;
};

// Durable tables of keys and values.
class Storage {
 public:
  using Visitor = std::function<Status(std::string_view key, std::string_view value)>;

  virtual ~Storage() = default;

  // Reads a table in no particular order, and stops at the visitor's first error.
  // It blocks, so it is for start-up, before the first commit.
  virtual Status load(std::string_view table, const Visitor& visit) = 0;

  // Applies all the writes, in order, or none. `done` runs on the owner's executor once they would
  // survive a power cut, or with the reason why they will never appear. One commit at a time.
  virtual void commit(std::vector<StorageWrite> writes, std::function<void(Status)> done) = 0;

  // Leaves no trace of the values that finished commits have replaced or deleted. It may take long, and
  // commits wait for it. `done` runs later, on the owner's executor. One at a time.
  virtual void scrub(std::function<void(Status)> done) = 0;
};

}  // namespace berth
