#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/acl.hpp"
#include "model/csi_volume.hpp"
#include "model/host_volume.hpp"
#include "model/namespace.hpp"
#include "model/node_pool.hpp"
#include "model/requests.hpp"
#include "model/scheduler_config.hpp"
#include "model/variable.hpp"

// What a cluster holds, as its API shows it. Nomad and Berth are read into the same types.
namespace berth::importer {

// What jobs rest on.
struct Settings {
  std::vector<Namespace> namespaces;
  std::vector<NodePool> node_pools;
  std::vector<AclPolicy> policies;
  std::vector<AclRole> roles;
  std::vector<Variable> variables;
  std::optional<SchedulerConfig> scheduler;
  bool has_acls = false;
  size_t tokens = 0;
  size_t auth_methods = 0;
  StringList regions;
  std::vector<std::string> unread;  // What could not be read, and why.
};

struct StoredJob {
  Job job;  // Its namespace and ID are set.
  std::optional<JobSubmission> submission;
  std::vector<std::string> unknown_keys;  // A sentence for each key of its JSON that Berth does not know.
};

// An allocation whose tasks may be running, whatever has become of its job.
struct Straggler {
  std::string id;
  std::string node_name;
  std::string client_status;
  std::string group;
  Ref<Job> job;  // The version that it runs.
};

struct StoredCsiVolume {
  CsiVolume volume;
  std::string provider;
  std::string access_mode;  // Of its present use. Nomad clears it when the last release is done.
  bool has_controller = false;
  std::set<std::string> readers;  // The allocations with a claim.
  std::set<std::string> writers;
  std::set<std::string> attached_to;  // In Berth: the provider's names for the nodes of its attachments.
};

struct StoredHostVolume {
  HostVolume volume;
  std::string node_name;
};

struct PluginState {
  bool is_ready = false;
  // By external ID, the nodes that its provider says each disk is attached to. Empty if it cannot say.
  std::map<std::string, StringList> attachments;
  std::string listing_fault;  // Set if it can say, and did not.
};

// What runs, and what it runs on. This changes while an import goes on, so it is read again for each round.
struct Workloads {
  std::vector<StoredJob> jobs;
  std::vector<StoredCsiVolume> csi_volumes;
  std::vector<StoredHostVolume> host_volumes;
  std::vector<Straggler> stragglers;                 // Only Nomad's.
  std::map<std::string, PluginState> plugins;        // Only Berth's.
  std::multimap<std::string, std::string> node_ids;  // By name, of those that are ready.
  std::vector<std::string> unread;                   // With any of these, no volume is known to be free.
};

}  // namespace berth::importer
