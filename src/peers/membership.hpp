#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/random.hpp"
#include "peers/roster.hpp"
#include "peers/settings.hpp"
#include "peers/site.hpp"
#include "replication/replica.hpp"

namespace berth::peers {

using replication::Done;

// What the parts of a Council share.
struct Table {
  const Settings& settings;
  Executor& executor;
  Random& random;
  Site& site;
  Roster& roster;
  const Record& record;
  std::function<Status(const Record&)> save;  // `record` follows, if it succeeds.
  std::function<void()> changed;              // A Membership has something new to say.
  std::function<void()> confirmed;            // It has found its standing() unchanged.
};

enum class Vote : uint8_t { unknown, none, learner, voter };

// Gets a server into its cluster's etcd, and keeps it there.
class Membership {
 public:
  virtual ~Membership() = default;

  // The roster has changed.
  virtual void review() = 0;
  // Answers the calls of other servers.
  virtual void answer(const Request& request, const std::shared_ptr<Responder>& responder) = 0;

  // Null until this server is a member and has the wrapping key.
  virtual replication::EtcdMember* etcd() const = 0;
  virtual replication::Standing standing() const = 0;
  virtual bool admits() const = 0;
  // As many servers as the charter asks for can hold the state.
  virtual bool is_complete() const = 0;
  virtual Vote vote_of(const std::string& server_id) const = 0;
  // What it waits for, if anything.
  virtual std::string obstacle() const = 0;

  virtual void remove(const std::string& server_id, Done done) = 0;
  // For an agent that is stopping. `done` runs within a few seconds.
  virtual void stop(std::function<void()> done) = 0;
};

// For servers that each run a member, and for those that name an etcd which is run elsewhere.
std::unique_ptr<Membership> embedded_membership(const Table& table);
std::unique_ptr<Membership> external_membership(const Table& table);

// What this server gives a newcomer, but for the members.
Result<Admission> admission_from(const Table& table);

// Asks a server that admits, takes its key and stores its charter. `done` runs once, later.
Subscription apply_to(const Table& table, const std::string& server_id,
                      std::function<void(Result<Admission>)> done);

// One of this server's cluster or, while it has none, of any. Empty if none answers.
std::string who_admits(const Table& table);

}  // namespace berth::peers
