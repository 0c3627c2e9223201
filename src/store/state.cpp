#include "store/state.hpp"

#include <algorithm>
#include <functional>

#include "model/plugin_roles.hpp"
#include "model/volume_home.hpp"
#include "volumes/fence_rules.hpp"

namespace berth::store {
namespace {

template <class T>
void regroup_by_job(Grouping<T>& grouping, const Ref<T>& before, const Ref<T>& after) {
  grouping.update(before, after, owner_key<T>);
}

template <class T>
void regroup_by_node(Grouping<T>& grouping, const Ref<T>& before, const Ref<T>& after) {
  grouping.update(before, after, std::mem_fn(&T::node_id));
}

// `values_of` gives the set of values under which an object is listed.
template <class T, class ValuesOf>
void update_key_sets(KeySets& sets, const Ref<T>& before, const Ref<T>& after, ValuesOf values_of) {
  const std::set<std::string> former = before ? values_of(*before) : std::set<std::string>();
  const std::set<std::string> present = after ? values_of(*after) : std::set<std::string>();
  if (former == present) return;
  for (const std::string& value : former) {
    sets.remove(value, key_of(*before));
  }
  for (const std::string& value : present) {
    sets.add(value, key_of(*after));
  }
}

template <class T>
std::vector<Ref<T>> objects_at(const Table<T>& table, const std::set<std::string>& keys) {
  std::vector<Ref<T>> objects;
  objects.reserve(keys.size());
  for (const std::string& key : keys) {
    objects.push_back(table.find(key));
  }
  return objects;
}

std::string within_plugin(const std::string& plugin_id, const std::string& text) {
  return plugin_id + key_separator + text;
}

std::set<std::string> plugin_ids_in(const Job& job) {
  std::set<std::string> ids;
  for (const auto& [id, roles] : plugins_in(job)) {
    ids.insert(id);
  }
  return ids;
}

bool holds_the_same(const Allocation& before, const Allocation& after) {
  return holds_resources(before) == holds_resources(after) &&
         before.allocated_resources == after.allocated_resources && before.node_id == after.node_id;
}

// A launch that has finished does not come back to life for a node that joins later.
bool wants_new_nodes(const Job& job) {
  const bool has_finished = is_child(job) && job.status == "dead";
  return runs_on_every_node(job) && !is_stopped(job) && !is_template(job) && !has_finished;
}

}  // namespace

std::set<std::string> vouchers_of(const NodeLease& lease) {
  std::set<std::string> ids;
  for (const LeaseTerms* terms : volumes::terms_that_count(lease)) {
    for (const Peer& voucher : terms->vouchers) {
      ids.insert(voucher.node_id);
    }
  }
  return ids;
}

std::string key_of(const Cluster& /*cluster*/) {
  return "cluster";
}

std::string key_of(const Absentee& absentee) {
  return absentee.id;
}

std::string key_of(const UnsweptDisk& disk) {
  return disk_key(disk);
}

const Cluster& State::cluster() const {
  static const Cluster none;
  const auto& rows = table<Cluster>().rows();
  return rows.empty() ? none : *rows.begin()->second;
}

std::string key_of(const RootKey& key) {
  return key.key_id;
}

std::string key_of(const Namespace& space) {
  return space.name;
}

std::string key_of(const SchedulerConfig& /*config*/) {
  return "scheduler";
}

std::string key_of(const NodePool& pool) {
  return pool.name;
}

std::string key_of(const Node& node) {
  return node.id;
}

std::string key_of(const Job& job) {
  return job_key(job);
}

std::string key_of(const JobVersion& version) {
  return version_key(job_key(*version.job), *version.job->job_modify_index);
}

std::string key_of(const JobSummary& summary) {
  return owner_key(summary);
}

std::string key_of(const Timetable& timetable) {
  return owner_key(timetable);
}

std::string key_of(const ChildTurn& turn) {
  return owner_key(turn);
}

std::string key_of(const DependencyWait& wait) {
  return owner_key(wait);
}

std::string key_of(const ScalingHistory& history) {
  return owner_key(history);
}

std::string key_of(const Allocation& alloc) {
  return alloc.id;
}

std::string key_of(const Evaluation& eval) {
  return eval.id;
}

std::string key_of(const Deployment& deployment) {
  return deployment.id;
}

std::string key_of(const HostVolume& volume) {
  return volume.id;
}

std::string key_of(const HostVolumeClaim& claim) {
  return claim.id;
}

std::string key_of(const VolumeEvent& event) {
  return version_key(volume_key(event.namespace_, event.volume_id), event.serial);
}

std::string key_of(const CsiPlugin& plugin) {
  return plugin.id;
}

std::string key_of(const CsiVolume& volume) {
  return volume_key(volume.namespace_, volume.id);
}

std::string key_of(const NodeLease& lease) {
  return lease.node_id;
}

std::string key_of(const CsiClaim& claim) {
  return claim.id;
}

std::string key_of(const CsiAttachment& attachment) {
  return attachment.id;
}

std::string key_of(const Variable& variable) {
  return variable_key(variable.namespace_, variable.path);
}

std::string key_of(const AclPolicy& policy) {
  return policy.name;
}

std::string key_of(const AclRole& role) {
  return role.id;
}

std::string key_of(const AclToken& token) {
  return token.accessor_id;
}

Ref<AclToken> State::token_with_secret(const std::string& secret) const {
  const auto found = tokens_by_secret_.find(secret);
  return found == tokens_by_secret_.end() ? nullptr : found->second;
}

bool State::is_held_back(std::string_view job_key) const {
  const Ref<ChildTurn> turn = find<ChildTurn>(job_key);
  return (turn && turn->queued) || find<DependencyWait>(job_key);
}

const NodeUsage& State::usage_of(const std::string& node_id) const {
  static const NodeUsage idle;
  const auto found = usage_.find(node_id);
  return found == usage_.end() ? idle : found->second;
}

const NodeUsage& State::usage_of(const Node& node) const {
  const auto found = usage_by_object_.find(&node);
  return found == usage_by_object_.end() ? usage_of(node.id) : *found->second;
}

std::vector<Ref<Job>> State::jobs_of_plugin(const std::string& plugin_id) const {
  return objects_at(table<Job>(), jobs_by_plugin_.of(plugin_id));
}

std::vector<Ref<CsiVolume>> State::volumes_named(const std::string& plugin_id, const VolumeName& name) const {
  return objects_at(table<CsiVolume>(), volumes_by_name_.of(within_plugin(plugin_id, name.text)));
}

std::vector<Ref<CsiVolume>> State::volumes_on_disk(const std::string& plugin_id,
                                                   const ExternalId& disk) const {
  return objects_at(table<CsiVolume>(), volumes_by_disk_.of(within_plugin(plugin_id, disk.text)));
}

std::vector<Ref<CsiVolume>> State::clones_of_disk(const std::string& plugin_id,
                                                  const ExternalId& disk) const {
  return objects_at(table<CsiVolume>(), volumes_by_clone_source_.of(within_plugin(plugin_id, disk.text)));
}

size_t State::count_volumes_at_home(const std::string& plugin_id, const std::string& node_id) const {
  return volumes_by_home_.of(within_plugin(plugin_id, node_id)).size();
}

Ref<Deployment> State::latest_deployment(const Job& job) const {
  Ref<Deployment> latest;
  for (const Ref<Deployment>& deployment : deployments_by_job_.of(job_key(job))) {
    if (deployment->job_create_index != job.create_index) continue;
    if (!latest || deployment->create_index > latest->create_index) latest = deployment;
  }
  return latest;
}

std::vector<Ref<JobVersion>> State::versions_of(const Job& job) const {
  std::vector<Ref<JobVersion>> versions = table<JobVersion>().with_prefix(job_key(job) + key_separator);
  std::erase_if(versions, [&](const Ref<JobVersion>& version) {
    return version->job->create_index != job.create_index;
  });
  std::ranges::reverse(versions);
  return versions;
}

void State::reindex(const Ref<Job>& before, const Ref<Job>& after) {
  if (before) jobs_for_every_node_.erase(job_key(*before));
  if (after && wants_new_nodes(*after)) jobs_for_every_node_.insert(job_key(*after));
  update_key_sets(jobs_by_plugin_, before, after, plugin_ids_in);
  launches_.update(before, after);
}

void State::reindex(const Ref<ChildTurn>& before, const Ref<ChildTurn>& after) {
  launches_.update(before, after);
}

void State::reindex(const Ref<DependencyWait>& before, const Ref<DependencyWait>& after) {
  launches_.update(before, after);
}

void State::reindex(const Ref<Allocation>& before, const Ref<Allocation>& after) {
  regroup_by_job(allocations_by_job_, before, after);
  regroup_by_node(allocations_by_node_, before, after);
  allocations_by_age_.update(before, after);

  if (before && after && holds_the_same(*before, *after)) return;
  if (after && holds_resources(*after)) usage_[after->node_id].add(*after->allocated_resources);
  if (before && holds_resources(*before)) {
    usage_[before->node_id].remove(*before->allocated_resources);
    drop_idle_usage(before->node_id);
  }
}

void State::drop_idle_usage(const std::string& node_id) {
  if (usage_of(node_id).allocations == 0 && !find<Node>(node_id)) usage_.erase(node_id);
}

void State::reindex(const Ref<Evaluation>& before, const Ref<Evaluation>& after) {
  regroup_by_job(evaluations_by_job_, before, after);
  evaluations_by_age_.update(before, after);
  const auto if_open = [](const Ref<Evaluation>& eval) {
    return eval && !is_terminal(*eval) ? eval : nullptr;
  };
  regroup_by_job(open_evaluations_by_job_, if_open(before), if_open(after));
}

void State::reindex(const Ref<Deployment>& before, const Ref<Deployment>& after) {
  regroup_by_job(deployments_by_job_, before, after);
}

void State::reindex(const Ref<HostVolume>& before, const Ref<HostVolume>& after) {
  regroup_by_node(volumes_by_node_, before, after);
}

void State::reindex(const Ref<HostVolumeClaim>& before, const Ref<HostVolumeClaim>& after) {
  regroup_by_job(claims_by_job_, before, after);
  claims_by_volume_.update(before, after, std::mem_fn(&HostVolumeClaim::volume_id));
}

void State::reindex(const Ref<NodeLease>& before, const Ref<NodeLease>& after) {
  update_key_sets(wards_, before, after, vouchers_of);
}

void State::reindex(const Ref<CsiVolume>& before, const Ref<CsiVolume>& after) {
  const auto update = [&](KeySets& sets, auto text_of) {
    update_key_sets(sets, before, after, [text_of](const CsiVolume& volume) {
      const std::string text = text_of(volume);
      return text.empty() ? std::set<std::string>() : std::set{within_plugin(volume.plugin_id, text)};
    });
  };
  update(volumes_by_name_, [](const CsiVolume& volume) { return volume.name.text; });
  update(volumes_by_disk_, [](const CsiVolume& volume) { return volume.external_id.text; });
  update(volumes_by_clone_source_, [](const CsiVolume& volume) { return volume.clone_id.text; });
  update(volumes_by_home_, home_of);
}

void State::reindex(const Ref<AclToken>& before, const Ref<AclToken>& after) {
  if (before) tokens_by_secret_.erase(before->secret_id);
  if (after) tokens_by_secret_[after->secret_id] = after;
}

void State::reindex(const Ref<Node>& before, const Ref<Node>& after) {
  usage_by_object_.erase(before.get());
  if (after) usage_by_object_.emplace(after.get(), &usage_[after->id]);
  if (before && !after) drop_idle_usage(before->id);

  for (const auto& [grouping, plugins] : {std::pair(&nodes_by_controller_, &Node::csi_controller_plugins),
                                          std::pair(&nodes_by_node_plugin_, &Node::csi_node_plugins)}) {
    if (before) {
      for (const auto& [plugin_id, info] : (*before).*plugins) {
        grouping->remove(plugin_id, before);
      }
    }
    if (after) {
      for (const auto& [plugin_id, info] : (*after).*plugins) {
        grouping->add(plugin_id, after);
      }
    }
  }
}

void State::reindex(const Ref<CsiClaim>& before, const Ref<CsiClaim>& after) {
  csi_claims_by_disk_.update(before, after, disk_key<CsiClaim>);
  regroup_by_node(csi_claims_by_node_, before, after);
  csi_claims_by_alloc_.update(before, after, std::mem_fn(&CsiClaim::alloc_id));
}

void State::reindex(const Ref<CsiAttachment>& before, const Ref<CsiAttachment>& after) {
  if (before) attachments_by_disk_.remove(disk_key(*before), before);
  if (before && before->step != AttachStep::detached) attachments_by_node_.remove(before->node_id, before);
  if (after) attachments_by_disk_.add(disk_key(*after), after);
  if (after && after->step != AttachStep::detached) attachments_by_node_.add(after->node_id, after);
}

}  // namespace berth::store
