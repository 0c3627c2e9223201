#pragma once

#include <memory>

#include "runtime/storage.hpp"
#include "server/collector.hpp"
#include "server/controller_calls.hpp"
#include "server/failover/fencer.hpp"
#include "server/failover/lessor.hpp"
#include "server/heartbeats.hpp"
#include "server/provisioning/provisioner.hpp"
#include "server/secrets/keyring.hpp"
#include "server/secrets/lock_timers.hpp"
#include "server/sessions.hpp"
#include "server/volume_operations.hpp"

namespace berth::server {

// All of a server that changes the state or acts on the world. It is made from the state when a term
// begins and destroyed when it ends, so nothing of one term reaches into the next.
struct Leader {
  // `storage` is null where the state is in a shared log.
  Leader(const Context& context, Storage* storage, Handler node_requests);
  ~Leader();

  // Takes up all unfinished work.
  void resume(const std::string& predecessor = "");
  void observe(const store::ChangeSet& changes);
  void recover(const Error& why);

  const Context& context;
  Keyring keyring;
  LockTimers lock_timers;
  Heartbeats heartbeats;
  Sessions sessions;
  ControllerCalls controller_calls;
  VolumeOperations volumes;
  Provisioner provisioner;
  Collector collector;
  Lessor lessor{context, heartbeats, sessions};
  Fencer fencer{context, heartbeats};

 private:
  struct Controllers;
  std::unique_ptr<Controllers> controllers_;
  Subscription retry_;
};

}  // namespace berth::server
