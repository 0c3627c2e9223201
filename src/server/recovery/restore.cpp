#include "server/recovery/restore.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "volumes/doubt_rules.hpp"

namespace berth::server {
namespace {

using store::Absentee;
using store::State;

// Beyond this, programs that read JSON numbers as doubles would confuse neighbouring indexes.
constexpr uint64_t highest_restore_index = uint64_t{1} << 53;

// No cluster commits a change set each microsecond, so the clock is ahead of the history that was lost.
uint64_t index_above(uint64_t known, Timestamp now) {
  const int64_t micros = std::chrono::floor<std::chrono::microseconds>(now).time_since_epoch().count();
  return std::max(known + 1, static_cast<uint64_t>(std::max<int64_t>(micros, 0)));
}

void succeed_cluster(State& next, const store::Cluster& present, uint64_t index) {
  store::Cluster cluster = next.cluster();
  std::set<std::string> former(cluster.former_ids.begin(), cluster.former_ids.end());
  former.insert(present.former_ids.begin(), present.former_ids.end());
  former.insert(present.id);
  former.erase(cluster.id);
  former.erase("");
  cluster.former_ids.assign(former.begin(), former.end());
  cluster.scrubbed = present.scrubbed;  // It tells of this server's disk.
  cluster.restore_index = index;
  // Or a reset file that has been used since the snapshot would count again.
  if (cluster.acl_bootstrap_index != 0) cluster.acl_bootstrap_index = index;
  cluster.is_settling = true;
  next.put(share(std::move(cluster)));
}

// Also a node that was down, since it may have come back, and one that was purged with a volume.
void await_nodes_of(const State& source, State& next) {
  for (const Ref<Absentee>& absentee : source.table<Absentee>().with_prefix("")) {
    next.put(absentee);
  }
  for (const auto& [id, node] : source.table<Node>().rows()) {
    Absentee absentee{.id = id, .name = node->name};
    for (const auto& [plugin_id, info] : node->csi_node_plugins) {
      if (info.node_info && info.node_info->accessible_topology)
        absentee.places[plugin_id] = *info.node_info->accessible_topology;
    }
    next.put(share(std::move(absentee)));
  }
  for (const auto& [id, attachment] : source.table<CsiAttachment>().rows()) {
    if (attachment->step != AttachStep::detached && !next.find<Absentee>(attachment->node_id))
      next.put(share(Absentee{.id = attachment->node_id, .name = attachment->node_name}));
  }
}

// The duty to detach outlives a restore. Secrets do not, since the key that seals them is replaced.
void inherit_attachments(const State& present, State& next) {
  for (const auto& [id, stored] : present.table<CsiAttachment>().rows()) {
    if (stored->step == AttachStep::detached || next.find<CsiAttachment>(id)) continue;
    CsiAttachment attachment = *stored;
    attachment.step = AttachStep::releasing;
    attachment.capability = {};
    attachment.mount_options.reset();
    attachment.orphaned_secrets.clear();
    attachment.sealed_with.clear();
    next.put(share(std::move(attachment)));
  }
}

void doubt_volumes(State& next, Timestamp now) {
  for (const Ref<CsiClaim>& claim : next.table<CsiClaim>().with_prefix("")) {
    next.put(share(volumes::doubted(*claim)));
  }
  for (const Ref<CsiAttachment>& attachment : next.table<CsiAttachment>().with_prefix("")) {
    const bool is_tombstone = attachment->step == AttachStep::detached;
    next.exchange<CsiAttachment>(attachment->id,
                                 is_tombstone ? nullptr : share(volumes::doubted(*attachment)));
  }
  for (const Ref<store::UnsweptDisk>& disk : next.table<store::UnsweptDisk>().with_prefix("")) {
    next.exchange<store::UnsweptDisk>(key_of(*disk), nullptr);
  }
  for (const auto& [key, volume] : next.table<CsiVolume>().rows()) {
    if (!volume->external_id.empty())
      next.put(share(store::UnsweptDisk{volume->plugin_id, volume->external_id, now}));
  }
}

// The plugin may still be working on one, so it is repeated to its end before the disk is attached there
// again.
void keep_unanswered_detaches(const State& present, State& next) {
  for (const auto& [id, stored] : present.table<CsiAttachment>().rows()) {
    const Ref<CsiAttachment> doubted = next.find<CsiAttachment>(id);
    if (!doubted || stored->step != AttachStep::detaching || stored->unanswered_by.empty()) continue;
    CsiAttachment attachment = *doubted;
    attachment.step = AttachStep::detaching;
    attachment.unanswered_by = stored->unanswered_by;
    next.put(share(std::move(attachment)));
  }
}

// A deletion may have been refused since, or the volume made again under the same name.
void drop_deletions(State& next) {
  for (const Ref<CsiVolume>& stored : next.table<CsiVolume>().with_prefix("")) {
    if (stored->intent != VolumeIntent::deleting) continue;
    log::warn("volume {} was being deleted; that is not taken up again", quote(stored->id.text));
    CsiVolume volume = *stored;
    volume.intent = volume.external_id.empty() ? VolumeIntent::creating : VolumeIntent::none;
    next.put(share(std::move(volume)));
  }
  for (const Ref<HostVolume>& stored : next.table<HostVolume>().with_prefix("")) {
    if (!stored->deleting) continue;
    log::warn("host volume {} was being deleted; that is not taken up again", quote(stored->name));
    HostVolume volume = *stored;
    volume.deleting = false;
    next.put(share(std::move(volume)));
  }
}

// Nodes may have accepted other terms since, so none can be fenced by time until it has accepted new ones.
void forget_leases(State& next) {
  for (const Ref<NodeLease>& lease : next.table<NodeLease>().with_prefix("")) {
    next.exchange<NodeLease>(lease->node_id, nullptr);
  }
}

// The launches that fell due since the snapshot have probably been made.
void skip_past_launches(State& next, Timestamp now) {
  for (const Ref<Timetable>& stored : next.table<Timetable>().with_prefix("")) {
    Timetable timetable = *stored;
    timetable.served_until = std::max(timetable.served_until, now);
    next.put(share(std::move(timetable)));
  }
}

State successor(State next, const State& present, uint64_t index, Timestamp now) {
  succeed_cluster(next, present.cluster(), index);
  await_nodes_of(next, next);
  await_nodes_of(present, next);
  inherit_attachments(present, next);
  doubt_volumes(next, now);
  keep_unanswered_detaches(present, next);
  drop_deletions(next);
  forget_leases(next);
  skip_past_launches(next, now);
  return next;
}

}  // namespace

void restore(Server& server, SavedState saved, std::function<void(Status)> done) {
  if (!server.is_leading()) return done(Error{ErrorKind::unavailable, "this server is not the leader"});
  const Context& context = server.context();
  const Timestamp now = context.executor.wall_time();
  const uint64_t index = index_above(std::max(saved.index, context.store.index()), now);
  if (index >= highest_restore_index) return done(invalid("the index {} is too high to go on from", index));

  log::warn(
      "taking up the state of index {} anew at index {}; volumes stay where they are until nodes report",
      saved.index, index);
  const State next = successor(std::move(saved.state), context.state(), index, now);
  server.interrupt([&] {
    store::Transaction transaction(context.store, index);
    transaction.replace_all(next);
    transaction.commit();
  });
  context.store.when_durable(std::move(done));
}

void reincarnate(Server& server, std::function<void(Status)> done) {
  SavedState present{.index = server.context().store.index()};
  store::ChangeSet(present.index).replace_all(present.state, server.context().state());
  restore(server, std::move(present), std::move(done));
}

}  // namespace berth::server
