#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"
#include "model/credentials.hpp"
#include "model/scheduler_config.hpp"
#include "runtime/lifetime.hpp"

namespace berth {
class TimeZones;
struct Node;
}  // namespace berth

namespace berth::server {

// For each kind of finished object: how long it stays.
struct RetentionSettings {
  Duration interval = 5min;
  Duration jobs = 4h;
  Duration evaluations = 1h;
  Duration batch_evaluations = 24h;
  Duration deployments = 1h;
  Duration nodes = 24h;
  Duration plugins = 1h;
  Duration tokens = 1h;  // After they expire.
};

struct HeartbeatSettings {
  Duration min_ttl = 10s;
  Duration grace = 10s;
  double max_per_second = 500;  // The TTL grows with the cluster to stay below this.
  Duration ttl_after_restart = 30s;
};

// Has a silent node's machine switched off. `done` runs later, unless the subscription ends first.
using FenceCommand = std::function<Subscription(const Node& node, std::function<void(Status)> done)>;

struct FailoverSettings {
  bool by_time = true;
  FenceCommand fence_command;  // May be empty.
};

struct EventSettings {
  bool enabled = true;
  size_t buffer_size = 100;  // How many change sets' events are kept for replay.
};

struct KeyringSettings {
  Duration interval = 10min;
  Duration rotation = 720h;  // How long a key is active.
  Duration retention = 1h;   // How much longer than that it stays, even if nothing uses it.
};

// What the tasks of one Vault cluster get, unless they have an `identity` block for it.
struct VaultIdentity {
  WorkloadIdentity identity{.audience = {"vault.io"}, .ttl = 1h};
  StringMap extra_claims;
};

struct IdentitySettings {
  std::string issuer;
  std::map<std::string, VaultIdentity, std::less<>> vaults;  // By cluster.
};

struct AclSettings {
  bool enabled = false;
  Duration min_token_life = 1min;  // For the tokens that expire.
  Duration max_token_life = 24h;
  std::function<std::string()> read_bootstrap_reset;  // The index with which an operator allows another.
};

struct Settings {
  std::string region = "global";
  HeartbeatSettings heartbeats;
  FailoverSettings failover;
  RetentionSettings retention;
  EventSettings events;
  KeyringSettings keyring;
  IdentitySettings identities;
  AclSettings acl;
  // For a cluster that has stored none yet.
  SchedulerConfig scheduler{.preemption_config = {.system_scheduler_enabled = true}};
  Duration restore_settling_time = 1min;  // For the nodes that a snapshot does not know to report in.
  int job_default_priority = 50;
  int job_max_priority = 100;
  int job_max_count = 50'000;  // Over all groups; 0 for no limit beyond the job model's own.
  int job_tracked_versions = 6;
  size_t job_max_source_bytes = size_t{1} << 20;
  std::shared_ptr<const TimeZones> time_zones;  // Without them, periodic jobs can only use UTC.
};

}  // namespace berth::server
