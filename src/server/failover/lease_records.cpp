#include "server/failover/lease_records.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/nodes.hpp"
#include "volumes/fence_rules.hpp"

namespace berth::server {
namespace {

// Its label in metrics, and how it reads in a sentence.
std::pair<const char*, const char*> words_for(FenceMeans means) {
  if (means == FenceMeans::time) return {"time", "after its lease ran out"};
  if (means == FenceMeans::command) return {"command", "by the fence command"};
  return {"operator", "on an operator's word"};
}

}  // namespace

NodeLease lease_of(const Edit& edit, const std::string& node_id, const std::string& node_name) {
  const Ref<NodeLease> stored = edit.state().find<NodeLease>(node_id);
  NodeLease lease = stored ? *stored : NodeLease{.node_id = node_id, .epoch = edit.index()};
  lease.node_name = node_name;
  return lease;
}

void put_lease(Edit& edit, NodeLease lease) {
  const Ref<NodeLease> stored = edit.state().find<NodeLease>(lease.node_id);
  if (!stored || *stored != lease) edit.put(std::move(lease));
}

void reopen_lease(Edit& edit, const std::string& node_id, bool keeps_leases) {
  const Ref<NodeLease> stored = edit.state().find<NodeLease>(node_id);
  if (!stored) return;
  NodeLease lease = volumes::after_return(*stored, edit.index());
  if (!keeps_leases) lease.accepted = lease.offered = std::nullopt;
  put_lease(edit, std::move(lease));
}

void note_fence(Edit& edit, const std::string& node_id, const std::string& node_name, FenceMeans means,
                size_t disks) {
  const auto [name, how] = words_for(means);
  NodeLease lease = volumes::after_revoking(lease_of(edit, node_id, node_name), edit.index());
  ++lease.fences[name];
  edit.put(std::move(lease));
  const std::string taken = count_of(static_cast<int64_t>(disks), "volume");
  log::warn("node {} ({}) is fenced {}, and gives up {}", quote(node_name), short_id(node_id), how, taken);
  if (const Ref<Node> node = edit.state().find<Node>(node_id))
    add_storage_event(edit, *node, fmt::format("Node fenced {}; {} taken from it", how, taken));
}

std::optional<LeaseOffer> offer_in(const Ref<NodeLease>& lease) {
  if (!lease) return std::nullopt;
  const std::optional<LeaseTerms>& terms = lease->offered ? lease->offered : lease->accepted;
  return terms ? std::optional(LeaseOffer{lease->epoch, *terms}) : std::nullopt;
}

}  // namespace berth::server
