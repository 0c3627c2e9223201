#pragma once

#include "base/random.hpp"
#include "runtime/executor.hpp"
#include "server/settings.hpp"
#include "store/store.hpp"

namespace berth::server {

// What every part of a server works with.
struct Context {
  const Settings& settings;
  Executor& executor;
  Random& random;
  store::Store& store;
  Ref<Crypto> crypto;  // Shared, since work on other threads may outlast the server.

  const store::State& state() const { return store.state(); }
};

}  // namespace berth::server
