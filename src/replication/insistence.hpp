#pragma once

#include <functional>

#include "replication/etcd.hpp"
#include "runtime/executor.hpp"

namespace berth::replication {

struct Conclusion {
  // It was made, or it never will be. Otherwise that is unknown, or an expected value has changed.
  enum class Kind : uint8_t { made, refused, lost };
  Kind kind = Kind::made;
  Error why;
};

// Repeats an update until its fate is known, for a few seconds at most. Making it twice must do no harm,
// which holds if it replaces a value that it expects. `done` runs once, later.
Subscription insist(Executor& executor, KeyValue& etcd, Update update, std::function<void(Conclusion)> done);

}  // namespace berth::replication
