#pragma once

#include <cstddef>
#include <cstdint>

#include "base/result.hpp"
#include "hcl/limits.hpp"
#include "hcl/value.hpp"

namespace berth::hcl {

// The work that one file may cause. Once any limit is passed every later call fails too, so try()
// and can() cannot carry on past one.
class Budget {
 public:
  explicit Budget(uint64_t work = max_work) : left_(work) {}

  Status spend(uint64_t work);
  // Call before building a string of this size.
  Status spend_bytes(uint64_t bytes);
  // The price of walking over `value` once.
  Status spend_on(const Value& value);
  Status spend_block();
  // Refuses a value that is too large or too deep to keep.
  Status admit(const Value& value);

  bool exhausted() const { return !status_.ok(); }

 private:
  Status refuse(Error error);

  uint64_t left_;
  size_t blocks_ = 0;
  Status status_;
};

}  // namespace berth::hcl
