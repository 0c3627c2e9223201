#pragma once

#include <optional>
#include <string>

#include "config/setting_types.hpp"

namespace berth::config {

struct ServerJoin {
  std::optional<Strings> retry_join;
  std::optional<Strings> start_join;
  Duration retry_interval{};
  int64_t retry_max = 0;
};
BOOST_DESCRIBE_STRUCT(ServerJoin, (), (retry_join, start_join, retry_interval, retry_max))

struct Preemption {
  static constexpr bool lenient = true;
  std::optional<bool> system_scheduler_enabled;
  bool sysbatch_scheduler_enabled = false;
  bool batch_scheduler_enabled = false;
  bool service_scheduler_enabled = false;
};
BOOST_DESCRIBE_STRUCT(Preemption, (),
                      (system_scheduler_enabled, sysbatch_scheduler_enabled, batch_scheduler_enabled,
                       service_scheduler_enabled))

struct SchedulerDefaults {
  static constexpr bool lenient = true;
  std::string scheduler_algorithm;
  bool memory_oversubscription_enabled = false;
  bool reject_job_registration = false;
  bool pause_eval_broker = false;
  Preemption preemption_config;
};
BOOST_DESCRIBE_STRUCT(SchedulerDefaults, (),
                      (scheduler_algorithm, memory_oversubscription_enabled, reject_job_registration,
                       pause_eval_broker, preemption_config))

struct ClientIntroduction {
  std::string enforcement;
  Duration default_identity_ttl{};
  Duration max_identity_ttl{};
};
BOOST_DESCRIBE_STRUCT(ClientIntroduction, (), (enforcement, default_identity_ttl, max_identity_ttl))

struct PlanRejectionTracker {
  std::optional<bool> enabled;
  int64_t node_threshold = 0;
  Duration node_window{};
};
BOOST_DESCRIBE_STRUCT(PlanRejectionTracker, (), (enabled, node_threshold, node_window))

struct Search {
  static constexpr bool lenient = true;
  bool fuzzy_enabled = false;
  int64_t limit_query = 0;
  int64_t limit_results = 0;
  int64_t min_term_length = 0;
};
BOOST_DESCRIBE_STRUCT(Search, (), (fuzzy_enabled, limit_query, limit_results, min_term_length))

struct RaftBoltDb {
  static constexpr bool lenient = true;
  bool no_freelist_sync = false;
};
BOOST_DESCRIBE_STRUCT(RaftBoltDb, (), (no_freelist_sync))

struct Consensus {
  static constexpr bool inlined = true;
  int64_t protocol_version = 0;
  int64_t raft_protocol = 0;
  int64_t raft_multiplier = 0;
  int64_t raft_snapshot_threshold = 0;
  int64_t raft_trailing_logs = 0;
  std::string raft_snapshot_interval;
  RaftBoltDb raft_boltdb;
  bool non_voting_server = false;
  std::string redundancy_zone;
  std::string upgrade_version;
};
BOOST_DESCRIBE_STRUCT(Consensus, (),
                      (protocol_version, raft_protocol, raft_multiplier, raft_snapshot_threshold,
                       raft_trailing_logs, raft_snapshot_interval, raft_boltdb, non_voting_server,
                       redundancy_zone, upgrade_version))

// Berth's own.
struct SnapshotSchedule {
  Duration interval{};  // Without one, none is taken.
  std::optional<int64_t> retain;
  std::string directory;
};
BOOST_DESCRIBE_STRUCT(SnapshotSchedule, (), (interval, retain, directory))

// Berth's own. Without endpoints, each of several servers runs a member.
struct Etcd {
  std::string program;
  Strings endpoints;
  std::string prefix;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string tls_server_name;
  std::optional<bool> upkeep;
};
BOOST_DESCRIBE_STRUCT(Etcd, (),
                      (program, endpoints, prefix, ca_file, cert_file, key_file, tls_server_name, upkeep))

// Berth's own.
struct VolumeFailover {
  std::optional<bool> by_time;
  Strings fence_command;
  Duration fence_timeout{};
};
BOOST_DESCRIBE_STRUCT(VolumeFailover, (), (by_time, fence_command, fence_timeout))

struct ServerConfig {
  bool enabled = false;
  int64_t bootstrap_expect = 0;
  std::string data_dir;
  std::string authoritative_region;
  std::string license_path;
  std::string log_file;
  std::string oidc_issuer;
  std::string start_timeout;
  Secret encrypt;

  Duration heartbeat_grace{};
  Duration min_heartbeat_ttl{};
  Duration failover_heartbeat_ttl{};
  double max_heartbeats_per_second = 0;

  CheckedAtStart<Duration> job_gc_interval;
  CheckedAtStart<Duration> job_gc_threshold;
  CheckedAtStart<Duration> eval_gc_threshold;
  CheckedAtStart<Duration> batch_eval_gc_threshold;
  CheckedAtStart<Duration> deployment_gc_threshold;
  CheckedAtStart<Duration> node_gc_threshold;
  std::string csi_volume_claim_gc_interval;
  std::string csi_volume_claim_gc_threshold;
  CheckedAtStart<Duration> csi_plugin_gc_threshold;
  CheckedAtStart<Duration> acl_token_gc_threshold;
  CheckedAtStart<Duration> root_key_gc_interval;
  CheckedAtStart<Duration> root_key_gc_threshold;
  CheckedAtStart<Duration> root_key_rotation_threshold;

  std::optional<int64_t> job_default_priority;
  std::optional<int64_t> job_max_priority;
  std::optional<int64_t> job_max_count;
  std::optional<int64_t> job_tracked_versions;
  CheckedAtStart<std::optional<ByteSize>> job_max_source_size;

  SchedulerDefaults default_scheduler_config;
  Strings enabled_schedulers;
  std::optional<int64_t> num_schedulers;
  PlanRejectionTracker plan_rejection_tracker;
  double deploy_query_rate_limit = 0;
  std::optional<bool> enable_event_broker;
  std::optional<int64_t> event_buffer_size;
  Search search;
  ClientIntroduction client_introduction;
  SnapshotSchedule snapshots;
  Duration restore_settling_time{};

  ServerJoin server_join;
  Strings retry_join;
  Strings start_join;
  Duration retry_interval{};
  int64_t retry_max = 0;
  bool rejoin_after_leave = false;
  Consensus consensus;
  Etcd etcd;
  VolumeFailover volume_failover;
};
BOOST_DESCRIBE_STRUCT(ServerConfig, (),
                      (enabled, bootstrap_expect, data_dir, authoritative_region, license_path, log_file,
                       oidc_issuer, start_timeout, encrypt, heartbeat_grace, min_heartbeat_ttl,
                       failover_heartbeat_ttl, max_heartbeats_per_second, job_gc_interval, job_gc_threshold,
                       eval_gc_threshold, batch_eval_gc_threshold, deployment_gc_threshold, node_gc_threshold,
                       csi_volume_claim_gc_interval, csi_volume_claim_gc_threshold, csi_plugin_gc_threshold,
                       acl_token_gc_threshold, root_key_gc_interval, root_key_gc_threshold,
                       root_key_rotation_threshold, job_default_priority, job_max_priority, job_max_count,
                       job_tracked_versions, job_max_source_size, default_scheduler_config,
                       enabled_schedulers, num_schedulers, plan_rejection_tracker, deploy_query_rate_limit,
                       enable_event_broker, event_buffer_size, search, client_introduction, server_join,
                       retry_join, start_join, retry_interval, retry_max, rejoin_after_leave, consensus, etcd,
                       volume_failover, snapshots, restore_settling_time))

}  // namespace berth::config
