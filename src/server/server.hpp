#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"
#include "runtime/shared_log.hpp"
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

// The answer to a request that only the leader can serve. Nothing was done, so it may be sent there.
Response not_leading();
inline constexpr std::string_view not_leading_header = "X-Berth-Not-Leader";

// The control plane: the store, the controllers that act on it, and the links to clients.
// Open `storage` with store::file_format_version. Everything runs on the executor's thread.
class Server {
 public:
  // `node_requests` answers the API requests that clients pass on.
  Server(Settings settings, Executor& executor, Random& random, Storage& storage, Ref<Crypto> crypto,
         Handler node_requests);
  ~Server();

  // Loads the state and resumes all unfinished work. Once, before anything else.
  Status start();

  // For one of several. From here on it follows, through its store, and has no more use for its storage.
  void stand_down(const Error& why);
  // For a follower that has taken every entry of `log`. It resumes all unfinished work. `predecessor` is the
  // RPC address of the last leader that it followed, if any.
  void lead(SharedLog& log, const std::string& predecessor = "");
  // A server that has never stood down leads.
  bool is_leading() const;

  // For a leader: drops its controllers and its links to clients, runs `change`, and makes them anew.
  void interrupt(const std::function<void()>& change);

  // The RPC addresses of all servers, for clients to learn.
  void announce_servers(std::vector<std::string> addresses);

  // For a leader: takes a connection from a client.
  void accept(std::unique_ptr<Link> link);

  // Has the node's agent answer an API request.
  void forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder);

  bool is_connected(const std::string& node_id) const;

  Callers& callers();
  Catalog& catalog();
  EventLog& events();

  // These are for a leader, and what they return lasts as long as its term.
  void collect_garbage(std::function<void(Status)> done);  // Every finished object, however young.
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
