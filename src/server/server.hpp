#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/random.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"
#include "runtime/storage.hpp"
#include "server/context.hpp"
#include "server/settings.hpp"
#include "store/persistence.hpp"

namespace berth::server {

class Callers;
class Catalog;
class ControllerCalls;
class EventLog;
class Keyring;
class LockTimers;
class Provisioner;
class VolumeOperations;

// The control plane: the store, the controllers that act on it, and the links to clients.
// Open `storage` with store::format_version. Everything runs on the executor's thread.
class Server {
 public:
  // `node_requests` answers the API requests that clients pass on.
  Server(Settings settings, Executor& executor, Random& random, Storage& storage, Ref<Crypto> crypto,
         Handler node_requests);
  ~Server();

  // Loads the state and resumes all unfinished work. Once, before anything else.
  Status start();

  // Takes a connection from a client.
  void accept(std::unique_ptr<Link> link);

  // Has the node's agent answer an API request.
  void forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder);

  bool is_connected(const std::string& node_id) const;

  // Removes every finished object, however young, and then runs `done`.
  void collect_garbage(std::function<void(Status)> done);

  Callers& callers();
  Catalog& catalog();
  EventLog& events();
  VolumeOperations& volumes();
  ControllerCalls& controller_calls();
  Provisioner& provisioner();
  Keyring& keyring();
  LockTimers& lock_timers();

  const Context& context() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::server
