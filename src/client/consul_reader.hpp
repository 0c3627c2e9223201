#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/result.hpp"
#include "runtime/lifetime.hpp"
#include "tmpl/query.hpp"

namespace berth::client {

struct IndexedAnswer {
  tmpl::Answer answer;
  uint64_t index = 0;  // Zero if the route cannot block.
};

// What templates read from Consul.
class ConsulReader {
 public:
  virtual ~ConsulReader() = default;

  // A GET that blocks for a while if nothing has changed since `index`. `done` runs once, later, unless the
  // subscription ends.
  virtual Subscription read(const std::string& target, uint64_t index,
                            std::function<void(Result<IndexedAnswer>)> done) = 0;
};

}  // namespace berth::client
