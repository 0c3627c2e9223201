#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "client/supply/timing.hpp"
#include "client/task_files.hpp"
#include "model/credentials.hpp"

namespace berth::client {

struct HeldIdentity {
  WorkloadIdentity identity;
  std::string token;
  Timestamp asked_at;
};
BOOST_DESCRIBE_STRUCT(HeldIdentity, (), (identity, token, asked_at))

struct HeldToken {
  std::string token;
  Lease lease;
};
BOOST_DESCRIBE_STRUCT(HeldToken, (), (token, lease))

struct HeldSecret {
  std::string body;
  Lease lease;
  std::string lease_id;
  std::string token;      // If the secret is itself one.
  std::string issued_to;  // The task's token then. Its leases end with it.
};
BOOST_DESCRIBE_STRUCT(HeldSecret, (), (body, lease, lease_id, token, issued_to))

struct WalletContents {
  int version = 1;
  std::map<std::string, HeldIdentity, std::less<>> identities;  // By name.
  std::optional<HeldToken> vault;
  std::map<std::string, HeldSecret, std::less<>> secrets;  // By query.

  // Of the variables that the present run began with.
  StringMap in_services;  // Those that its services refer to.
  StringMap in_config;    // The secret ones that its driver was given.
};
BOOST_DESCRIBE_STRUCT(WalletContents, (), (version, identities, vault, secrets, in_services, in_config))

// What has been issued to a task, and would be different if it were asked for again. It outlives the agent,
// so that a restart of the agent changes nothing for the task.
class Wallet {
 public:
  // One that cannot be read is empty.
  Wallet(TaskFiles& files, std::string alloc_id, std::string task);

  // It is saved before any file that is written afterwards.
  void save();
  // `then` runs once no save is under way, at once if that is now.
  void when_saved(std::function<void()> then);

  WalletContents contents;

 private:
  TaskFiles& files_;
  std::string alloc_id_;
  std::string task_;
  int saves_under_way_ = 0;
  std::function<void()> awaiting_;
  Lifetime lifetime_;
};

}  // namespace berth::client
