#include "server/failover/lessor.hpp"

#include <algorithm>
#include <set>

#include "model/plugin_tasks.hpp"
#include "protocol/vouching.hpp"
#include "server/failover/coverage.hpp"
#include "server/failover/lease_records.hpp"

namespace berth::server {
namespace {

// A change to one node may concern every lease, so those are gathered.
constexpr Duration lease_sweep_delay = 500ms;
constexpr Duration lease_sweep_delay_per_node = 2ms;
// Each node tries so many neighbours on either side, which spreads the duties evenly.
constexpr int neighbours_tried = 4;

bool has_movable_storage(const Node& node) {
  return std::ranges::any_of(node.csi_node_plugins,
                             [](const auto& plugin) { return plugin.first != built_in_csi_plugin; });
}

bool concerns_other_leases(const store::Change<Node>& change) {
  const auto facts = [](const Node& node) {
    return std::tie(node.status, node.name, node.datacenter, node.node_pool, node.node_class, node.http_addr,
                    node.tls_enabled, node.attributes, node.meta, node.drivers, node.host_volumes,
                    node.csi_node_plugins);
  };
  return !change.before || !change.after || facts(*change.before) != facts(*change.after);
}

bool changes_duties(const Ref<NodeLease>& before, const Ref<NodeLease>& after) {
  return !before || !after || before->epoch != after->epoch || before->revoked_at != after->revoked_at ||
         store::vouchers_of(*before) != store::vouchers_of(*after);
}

}  // namespace

void Lessor::resume() {
  is_paused_ = false;
  for (const auto& [id, contact] : contacts_) {
    to_review_.insert(id);
    to_instruct_.insert(id);
  }
  work_soon();
}

void Lessor::observe(const store::ChangeSet& changes) {
  if (contacts_.empty()) return;
  for (const auto& [id, before, after] : changes.of<NodeLease>()) {
    to_review_.insert(id);
    if (!changes_duties(before, after)) continue;
    for (const Ref<NodeLease>& lease : {before, after}) {
      if (!lease) continue;
      for (const std::string& voucher : store::vouchers_of(*lease)) {
        to_instruct_.insert(voucher);
      }
    }
  }
  for (const store::Change<CsiClaim>& change : changes.of<CsiClaim>()) {
    if (!change.before || !change.after) to_review_.insert(change.latest().node_id);
  }
  for (const auto& [id, before, after] : changes.of<Allocation>()) {
    const bool has_new_job = before && after && before->job != after->job;
    if (has_new_job && !context_.state().csi_claims_by_alloc().of(id).empty())
      to_review_.insert(after->node_id);
  }
  if (std::ranges::any_of(changes.of<Node>(), concerns_other_leases) || !changes.of<CsiVolume>().empty())
    review_all_later();
  work_soon();
}

void Lessor::receive(const std::string& node_id, protocol::LeaseReport report) {
  const Ref<Node> node = context_.state().find<Node>(node_id);
  if (!node) return;
  const auto [contact, is_new] = contacts_.try_emplace(node_id, Contact{.datacenter = node->datacenter});
  contact->second.report = std::move(report);
  to_review_.insert(node_id);
  if (is_new) {
    line_[{node->datacenter, node_id}] = &contact->second;
    to_instruct_.insert(node_id);
    review_all_later();
  }
  work_soon();
}

void Lessor::note_connection(const std::string& node_id) {
  if (const auto contact = contacts_.extract(node_id)) line_.erase({contact.mapped().datacenter, node_id});
}

void Lessor::work_soon() {
  if (!to_review_.empty() || !to_instruct_.empty()) work_.wake();
}

// One of each, so that neither kind of work keeps the other waiting.
bool Lessor::step() {
  if (is_paused_ || (to_review_.empty() && to_instruct_.empty())) return false;
  if (!to_review_.empty()) review(to_review_.take());
  if (!to_instruct_.empty()) send_duties(to_instruct_.take());
  return true;
}

void Lessor::review_all_later() {
  if (sweep_) return;
  const Duration delay = lease_sweep_delay + (lease_sweep_delay_per_node * std::ssize(contacts_));
  sweep_ = context_.executor.after(delay, [this] {
    sweep_.reset();
    for (const auto& [id, contact] : contacts_) {
      to_review_.insert(id);
    }
    work_soon();
  });
}

void Lessor::review(const std::string& node_id) {
  const auto contact = contacts_.find(node_id);
  const Ref<Node> node = context_.state().find<Node>(node_id);
  if (contact == contacts_.end() || !node || node->status != NodeStatus::ready) return;
  if (!has_movable_storage(*node) && !context_.state().find<NodeLease>(node_id)) return;

  Edit edit(context_);
  const protocol::LeaseReport& report = contact->second.report;
  NodeLease lease =
      volumes::after_acceptance(lease_of(edit, node_id, node->name), report.accepted, report.unwatched);
  // An offer counts until it is accepted, so one to a dead node could only stand in the way of its failover.
  const Instant heard = heartbeats_.last_renewal(node_id).value_or(context_.executor.now());
  if (context_.executor.now() - heard > heartbeats_.ttl() / 2) {
    review_all_later();
  } else if (!lease.offered) {  // Or else the report that accepts it brings the next review.
    LeaseTerms wanted = wanted_terms(*node, lease, contact->second);
    lease = volumes::after_offering(std::move(lease), std::move(wanted), edit.index());
  }
  put_lease(edit, std::move(lease));
  if (!edit.changes().empty()) edit.commit();
}

bool Lessor::is_the_only_server(const Contact& contact) const {
  return contact.report.is_beside_server && !sessions_.has_other_servers();
}

// Its present vouchers come first, whether or not they have found this leader yet.
std::vector<volumes::Candidate> Lessor::candidates_for(const Node& node, const NodeLease& lease) const {
  const std::vector<Peer> present = lease.accepted ? lease.accepted->vouchers : std::vector<Peer>();
  // A set is all of one kind, so one that has yet to report is like the others.
  const auto reported =
      std::ranges::find_if(present, [this](const Peer& one) { return contacts_.contains(one.node_id); });
  const Contact& likeness = contacts_.at(reported != present.end() ? reported->node_id : node.id);

  std::vector<volumes::Candidate> found;
  const auto add = [&](const std::string& id, const Contact* contact) {
    if (std::ranges::any_of(found, [&](const volumes::Candidate& one) { return one.peer.node_id == id; }))
      return;
    const Ref<Node> other = context_.state().find<Node>(id);
    if (!other || other->status != NodeStatus::ready || id == node.id) return;
    if (contact != nullptr && is_the_only_server(*contact)) return;
    found.push_back({{id, other->name, other->http_addr, other->tls_enabled},
                     (contact != nullptr ? *contact : likeness).report.is_beside_server});
  };
  for (const Peer& voucher : present) {
    const auto contact = contacts_.find(voucher.node_id);
    add(voucher.node_id, contact != contacts_.end() ? &contact->second : nullptr);
  }
  auto before = line_.find({contacts_.at(node.id).datacenter, node.id});
  auto after = before;
  for (int step = 0; step < neighbours_tried; ++step) {
    if (++after == line_.end()) after = line_.begin();
    before = std::prev(before == line_.begin() ? line_.end() : before);
    add(after->first.second, after->second);
    add(before->first.second, before->second);
  }
  return found;
}

LeaseTerms Lessor::wanted_terms(const Node& node, const NodeLease& lease, Contact& contact) {
  LeaseTerms terms = volumes::terms_for(heartbeats_.ttl(), context_.settings.heartbeats.grace);
  if (!context_.settings.failover.by_time) {
    terms.why_void = "the servers' volume_failover.by_time is off";
  } else if (is_the_only_server(contact)) {
    terms.why_void = "its node is the only server";
  }
  std::vector<volumes::Candidate> candidates;
  if (terms.why_void.empty()) candidates = candidates_for(node, lease);

  std::vector<Peer> peers;
  peers.reserve(candidates.size());
  for (const volumes::Candidate& candidate : candidates) {
    peers.push_back(candidate.peer);
  }
  if (std::exchange(contact.candidates, peers) != peers) sessions_.send(node.id, protocol::Candidates{peers});

  const std::set<std::string> present = store::vouchers_of(lease);
  std::erase_if(candidates, [&](const volumes::Candidate& candidate) {
    const std::string& id = candidate.peer.node_id;
    return present.contains(id) ? std::ranges::count(contact.report.unreachable, id) > 0
                                : std::ranges::count(contact.report.reachable, id) == 0;
  });
  terms.vouchers = volumes::choose_vouchers(std::move(candidates));
  if (terms.vouchers.empty()) {
    if (terms.why_void.empty()) terms.why_void = "its node reaches no other client that could vouch for it";
    return terms;
  }
  terms.exemptions = exemptions_on(context_.state(), node.id);
  for (const std::string& alloc_id : contact.report.unwatched) {
    terms.exemptions[alloc_id] = "it was started by a release without leases, and has not been restarted";
  }
  return terms;
}

void Lessor::send_duties(const std::string& voucher_id) {
  if (!contacts_.contains(voucher_id)) return;
  const store::State& state = context_.state();
  protocol::Duties duties{.index = context_.store.index()};
  for (const std::string& ward_id : state.wards_of(voucher_id)) {
    const NodeLease& lease = *state.find<NodeLease>(ward_id);
    if (lease.revoked_at != 0) {
      duties.revoked.push_back(ward_id);
    } else if (const Ref<Node> ward = state.find<Node>(ward_id)) {
      duties.wards.push_back(
          {ward_id, lease.epoch, protocol::ward_key(ward->secret_id, voucher_id, lease.epoch)});
    }
  }
  context_.store.when_durable(
      lifetime_.guard([this, voucher_id, duties = std::move(duties)](const Status& durable) {
        if (durable) sessions_.send(voucher_id, duties);  // Or else they are sent again on resuming.
      }));
}

}  // namespace berth::server
