#pragma once

#include <functional>
#include <set>
#include <string>

#include "client/networks.hpp"
#include "cni/catalog.hpp"
#include "cni/programs.hpp"
#include "cni/records.hpp"
#include "runtime/turns.hpp"

namespace berth::cni {

// What all attachments of one agent share.
struct Site {
  Executor& executor;
  Poller& poller;
  Options options;
  Catalog catalog;
  Turns network_turns{executor};
  std::set<std::string> proven_networks;  // An ADD has succeeded, so their bridges and shared chains exist.
};

// One join or one removal of one allocation's network. Each starts from what is on disk, so recovery from a
// crash is the ordinary path. Destroying it abandons the work, as a crash would.
class Attachment {
 public:
  using Done = std::function<void(Status)>;

  Attachment(Site& site, std::string alloc_id);

  void join(client::NetworkRequest request, std::function<void(Result<client::JoinedNetwork>)> done);
  void remove(Done done);

 private:
  using Next = std::function<void()>;

  // Each step goes on to `next`, or ends the whole with an error.
  void step(std::function<Status()> blocking_work, Next next);
  void inspect(Next next);
  void outwait_plugins(Instant deadline, Next next);
  void take_network_turn(Next next);
  void run_plugin(const char* command, const Plugin& plugin, host::ProgramCallback done);
  void save(Next next);

  void set_up();
  void add_next();
  void give_up(const Error& why);
  void finish_set_up();
  void describe();

  void tear_down(Next next);
  void delete_last(Next next);
  void erase(Next next);

  void end(const Status& status);

  Site& site_;
  const std::string alloc_id_;
  const std::string directory_;
  const std::string namespace_path_;

  client::NetworkRequest request_;
  client::JoinedNetwork joined_;
  Done done_;
  std::optional<Error> cause_;  // Of the set-up's failure, while it is undone.

  std::optional<Record> record_;
  bool has_namespace_ = false;

  Programs programs_;
  Turns::Turn network_turn_;
  Subscription pause_;
  Lifetime lifetime_;
};

}  // namespace berth::cni
