#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_map.hpp>

#include "model/acl.hpp"
#include "model/allocation.hpp"
#include "model/csi_claim.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/host_volume.hpp"
#include "model/job.hpp"
#include "model/job_summary.hpp"
#include "model/launch_state.hpp"
#include "model/lease.hpp"
#include "model/namespace.hpp"
#include "model/node.hpp"
#include "model/node_pool.hpp"
#include "model/requests.hpp"
#include "model/root_key.hpp"
#include "model/scaling_history.hpp"
#include "model/scheduler_config.hpp"
#include "model/variable.hpp"
#include "model/volume_event.hpp"
#include "store/creation_order.hpp"
#include "store/grouping.hpp"
#include "store/key_sets.hpp"
#include "store/keys.hpp"
#include "store/launch_index.hpp"
#include "store/node_usage.hpp"
#include "store/recovery.hpp"
#include "store/table.hpp"

namespace berth::store {

// One version of a job. It stays for as long as the history lists it or an allocation runs it.
struct JobVersion {
  Ref<Job> job;
  Ref<JobSubmission> submission;
};
BOOST_DESCRIBE_STRUCT(JobVersion, (), (job, submission))

// There is one, made when a server first starts.
struct Cluster {
  std::string id;
  bool scrubbed = false;  // The storage holds no trace of the secrets that format 1 kept in the clear.
  uint64_t acl_bootstrap_index = 0;
  uint64_t restore_index = 0;  // Of the latest restore. What happened before it may be missing.
  bool is_settling =
      false;              // Since then, nodes that the state does not know have not had their time to report.
  StringList former_ids;  // Of the clusters that restores have replaced. Their clients are accepted too.
};
BOOST_DESCRIBE_STRUCT(Cluster, (),
                      (id, scrubbed, acl_bootstrap_index, restore_index, is_settling, former_ids))

std::string key_of(const Cluster& cluster);
std::string key_of(const Absentee& absentee);
std::string key_of(const UnsweptDisk& disk);
std::string key_of(const RootKey& key);
std::string key_of(const Namespace& space);
std::string key_of(const SchedulerConfig& config);
std::string key_of(const NodePool& pool);
std::string key_of(const Node& node);
std::string key_of(const Job& job);
std::string key_of(const JobVersion& version);
std::string key_of(const JobSummary& summary);
std::string key_of(const Timetable& timetable);
std::string key_of(const ChildTurn& turn);
std::string key_of(const DependencyWait& wait);
std::string key_of(const ScalingHistory& history);
std::string key_of(const Allocation& alloc);
std::string key_of(const Evaluation& eval);
std::string key_of(const Deployment& deployment);
std::string key_of(const HostVolume& volume);
std::string key_of(const HostVolumeClaim& claim);
std::string key_of(const CsiPlugin& plugin);
std::string key_of(const CsiVolume& volume);
std::string key_of(const CsiClaim& claim);
std::string key_of(const CsiAttachment& attachment);
std::string key_of(const NodeLease& lease);
std::string key_of(const Variable& variable);
std::string key_of(const AclPolicy& policy);
std::string key_of(const AclRole& role);
std::string key_of(const AclToken& token);
std::string key_of(const VolumeEvent& event);

// Of all its terms that count.
std::set<std::string> vouchers_of(const NodeLease& lease);

// Every stored type, each before those that refer to it.
using StoredTypes =
    boost::mp11::mp_list<Cluster, Absentee, UnsweptDisk, RootKey, Namespace, SchedulerConfig, NodePool, Node,
                         Job, JobVersion, JobSummary, Allocation, Evaluation, Deployment, HostVolume,
                         HostVolumeClaim, CsiPlugin, CsiVolume, CsiClaim, CsiAttachment, Timetable, ChildTurn,
                         DependencyWait, ScalingHistory, Variable, AclPolicy, AclRole, AclToken, NodeLease,
                         VolumeEvent>;

// A tuple with a Holder<T> for each stored type.
template <template <class> class Holder>
using PerType = boost::mp11::mp_rename<boost::mp11::mp_transform<Holder, StoredTypes>, std::tuple>;

// Calls `visit` with a std::type_identity for each stored type, in order.
template <class Visit>
void for_each_stored_type(Visit&& visit) {
  boost::mp11::mp_for_each<boost::mp11::mp_transform<std::type_identity, StoredTypes>>(
      std::forward<Visit>(visit));
}

template <class T>
inline constexpr size_t table_number = boost::mp11::mp_find<StoredTypes, T>::value;

// On disk, in the order of StoredTypes.
inline constexpr std::array<std::string_view, boost::mp11::mp_size<StoredTypes>::value> table_names{
    "cluster",     "absentees",        "unswept_disks",    "root_keys",
    "namespaces",  "scheduler_config", "node_pools",       "nodes",
    "jobs",        "job_versions",     "job_summaries",    "allocations",
    "evaluations", "deployments",      "host_volumes",     "host_volume_claims",
    "csi_plugins", "csi_volumes",      "csi_claims",       "csi_attachments",
    "timetables",  "child_turns",      "dependency_waits", "scaling_histories",
    "variables",   "acl_policies",     "acl_roles",        "acl_tokens",
    "node_leases", "volume_events"};

// All that a server knows: tables, and the indexes that follow from them. Plain data, with no I/O.
class State {
 public:
  template <class T>
  const Table<T>& table() const {
    return std::get<Table<T>>(tables_);
  }

  // Null if absent. Jobs and summaries go by job_key(), CSI volumes by volume_key(), namespaces and node
  // pools by name, and the rest by ID.
  template <class T>
  Ref<T> find(std::string_view key) const {
    return table<T>().find(key);
  }

  // Empty until the first change set has made one.
  const Cluster& cluster() const;

  const Grouping<Allocation>& allocations_by_job() const { return allocations_by_job_; }
  const Grouping<Allocation>& allocations_by_node() const { return allocations_by_node_; }
  const Grouping<Evaluation>& evaluations_by_job() const { return evaluations_by_job_; }
  const Grouping<Deployment>& deployments_by_job() const { return deployments_by_job_; }
  const Grouping<HostVolume>& volumes_by_node() const { return volumes_by_node_; }
  const Grouping<HostVolumeClaim>& claims_by_job() const { return claims_by_job_; }
  const Grouping<HostVolumeClaim>& claims_by_volume() const { return claims_by_volume_; }

  const CreationOrder& allocations_by_age() const { return allocations_by_age_; }
  const CreationOrder& evaluations_by_age() const { return evaluations_by_age_; }

  // By disk_key(), and by node, allocation or plugin ID. A tombstone is listed by its disk alone.
  const Grouping<CsiClaim>& csi_claims_by_disk() const { return csi_claims_by_disk_; }
  const Grouping<CsiClaim>& csi_claims_by_node() const { return csi_claims_by_node_; }
  const Grouping<CsiClaim>& csi_claims_by_alloc() const { return csi_claims_by_alloc_; }
  const Grouping<CsiAttachment>& attachments_by_disk() const { return attachments_by_disk_; }
  const Grouping<CsiAttachment>& attachments_by_node() const { return attachments_by_node_; }
  const Grouping<Node>& nodes_by_controller() const { return nodes_by_controller_; }
  const Grouping<Node>& nodes_by_node_plugin() const { return nodes_by_node_plugin_; }

  // Those that are pending or blocked.
  const Grouping<Evaluation>& open_evaluations_by_job() const { return open_evaluations_by_job_; }

  // The keys of the jobs that a new or changed node concerns.
  const std::set<std::string>& jobs_for_every_node() const { return jobs_for_every_node_; }

  const LaunchIndex& launches() const { return launches_; }

  // Whether the job has yet to start, for its parent's cap or for other jobs. Nothing of it is placed.
  bool is_held_back(std::string_view job_key) const;

  // Null if there is none.
  Ref<AclToken> token_with_secret(const std::string& secret) const;
  const NodeUsage& usage_of(const std::string& node_id) const;
  // The same, without reading an ID if `node` is the stored object. The scheduler asks of thousands.
  const NodeUsage& usage_of(const Node& node) const;

  // The nodes whose leases name this one among their vouchers.
  const std::set<std::string>& wards_of(const std::string& voucher_id) const { return wards_.of(voucher_id); }

  // Those that declare the CSI plugin, stopped or not.
  std::vector<Ref<Job>> jobs_of_plugin(const std::string& plugin_id) const;

  // A plugin's CSI volumes that have that name, that external ID, or that disk as the source of their clone.
  std::vector<Ref<CsiVolume>> volumes_named(const std::string& plugin_id, const VolumeName& name) const;
  std::vector<Ref<CsiVolume>> volumes_on_disk(const std::string& plugin_id, const ExternalId& disk) const;
  std::vector<Ref<CsiVolume>> clones_of_disk(const std::string& plugin_id, const ExternalId& disk) const;

  // How many of them have their disk on that node.
  size_t count_volumes_at_home(const std::string& plugin_id, const std::string& node_id) const;

  // The job's newest deployment, ended or not. Those of a purged namesake do not count.
  Ref<Deployment> latest_deployment(const Job& job) const;

  // Newest first, and without those of a purged namesake.
  std::vector<Ref<JobVersion>> versions_of(const Job& job) const;

  // Puts or, given null, removes one object, and returns what was there. A server changes its state
  // only through a Transaction.
  template <class T>
  Ref<T> exchange(const std::string& key, Ref<T> value) {
    Ref<T> before = std::get<Table<T>>(tables_).exchange(key, value);
    reindex(before, value);
    return before;
  }

  template <class T>
  void put(Ref<T> value) {
    exchange<T>(key_of(*value), value);
  }

  template <class T>
  void set_table_index(uint64_t index) {
    std::get<Table<T>>(tables_).index = index;
  }

 private:
  void reindex(const Ref<Job>& before, const Ref<Job>& after);
  void reindex(const Ref<ChildTurn>& before, const Ref<ChildTurn>& after);
  void reindex(const Ref<DependencyWait>& before, const Ref<DependencyWait>& after);
  void reindex(const Ref<Allocation>& before, const Ref<Allocation>& after);
  void reindex(const Ref<Evaluation>& before, const Ref<Evaluation>& after);
  void reindex(const Ref<Deployment>& before, const Ref<Deployment>& after);
  void reindex(const Ref<HostVolume>& before, const Ref<HostVolume>& after);
  void reindex(const Ref<HostVolumeClaim>& before, const Ref<HostVolumeClaim>& after);
  void reindex(const Ref<Node>& before, const Ref<Node>& after);
  void reindex(const Ref<CsiVolume>& before, const Ref<CsiVolume>& after);
  void reindex(const Ref<CsiClaim>& before, const Ref<CsiClaim>& after);
  void reindex(const Ref<CsiAttachment>& before, const Ref<CsiAttachment>& after);
  void reindex(const Ref<NodeLease>& before, const Ref<NodeLease>& after);
  void reindex(const Ref<AclToken>& before, const Ref<AclToken>& after);
  template <class T>
  void reindex(const Ref<T>& /*before*/, const Ref<T>& /*after*/) {}
  void drop_idle_usage(const std::string& node_id);

  PerType<Table> tables_;
  Grouping<Allocation> allocations_by_job_;
  Grouping<Allocation> allocations_by_node_;
  Grouping<Evaluation> evaluations_by_job_;
  Grouping<Evaluation> open_evaluations_by_job_;
  Grouping<Deployment> deployments_by_job_;
  Grouping<HostVolume> volumes_by_node_;
  Grouping<HostVolumeClaim> claims_by_job_;
  Grouping<HostVolumeClaim> claims_by_volume_;
  Grouping<CsiClaim> csi_claims_by_disk_;
  Grouping<CsiClaim> csi_claims_by_node_;
  Grouping<CsiClaim> csi_claims_by_alloc_;
  Grouping<CsiAttachment> attachments_by_disk_;
  Grouping<CsiAttachment> attachments_by_node_;
  Grouping<Node> nodes_by_controller_;
  Grouping<Node> nodes_by_node_plugin_;
  CreationOrder allocations_by_age_;
  CreationOrder evaluations_by_age_;
  std::set<std::string> jobs_for_every_node_;
  LaunchIndex launches_;
  boost::unordered_map<std::string, NodeUsage, KeyHash> usage_;  // Of every node, and of unknown ones in use.
  boost::unordered_flat_map<const Node*, const NodeUsage*> usage_by_object_;
  KeySets wards_;
  KeySets volumes_by_name_;
  KeySets volumes_by_disk_;
  KeySets volumes_by_clone_source_;
  KeySets volumes_by_home_;
  KeySets jobs_by_plugin_;
  std::unordered_map<std::string, Ref<AclToken>> tokens_by_secret_;
};

}  // namespace berth::store
