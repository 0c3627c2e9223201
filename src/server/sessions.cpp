#include "server/sessions.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "server/allocations.hpp"
#include "server/csi_claims.hpp"
#include "server/failover/lease_records.hpp"
#include "server/nodes.hpp"
#include "server/recovery/holdings.hpp"

namespace berth::server {
namespace {

constexpr Duration hello_timeout = 10s;

// A client that joined before a restore goes on knowing the cluster by the ID that it had then.
// Empty if the very first change set could not be stored.
std::string cluster_id(const store::State& state, const std::string& known_to_client) {
  const store::Cluster& cluster = state.cluster();
  return std::ranges::count(cluster.former_ids, known_to_client) > 0 ? known_to_client : cluster.id;
}

void add_news(AssignmentDraft& draft, GrantNews news) {
  for (const std::string& claim_id : news.removed) {
    draft.remove_grant(claim_id);
  }
  for (CsiGrant& grant : news.changed) {
    draft.put(std::move(grant));
  }
}

}  // namespace

Sessions::Sessions(const Context& context, Heartbeats& heartbeats, NodeHandler node_requests)
    : context_(context), heartbeats_(heartbeats), node_requests_(std::move(node_requests)) {}

Sessions::~Sessions() = default;

void Sessions::accept(std::unique_ptr<Link> link) {
  const uint64_t id = ++last_id_;
  Session& session = sessions_[id];
  session.id = id;
  session.hello_deadline = context_.executor.after(hello_timeout, [this, id] { close(id); });
  protocol::Channel::Callbacks callbacks{
      .received = [this, &session](protocol::Message message) { receive(session, std::move(message)); },
      .requested =
          [this, &session](Request request, std::shared_ptr<Responder> responder) {
            if (!session.node_id.empty()) {
              request.node_id = session.node_id;
              return node_requests_(session.node_id, std::move(request), std::move(responder));
            }
            responder->send(
                error_response({ErrorKind::unavailable, "this client has not joined the cluster"}));
          },
      .closed =
          [this, &session](const Error& why) {
            log::debug("the connection from {} ended: {}", session.channel->peer_address(), why.message);
            close(session.id);
          },
  };
  session.channel = std::make_unique<protocol::Channel>(std::move(link), std::move(callbacks));
}

void Sessions::announce_servers(const std::vector<std::string>& addresses) {
  servers_.addresses = addresses;
  for (auto& [id, session] : sessions_) {
    if (session.synced) tell(session, servers_);
  }
}

void Sessions::send(const std::string& node_id, const protocol::Message& message) {
  const auto found = by_node_.find(node_id);
  if (found != by_node_.end() && found->second->synced) tell(*found->second, message);
}

void Sessions::tell(Session& session, const protocol::Message& message) {
  outbox_.flush(session.id);
  session.channel->send(message);
}

void Sessions::disconnect(const std::string& node_id) {
  if (const auto found = by_node_.find(node_id); found != by_node_.end()) close(found->second->id);
}

void Sessions::close(uint64_t session_id) {
  outbox_.drop(session_id);
  const auto session = sessions_.extract(session_id);
  if (session && by_node_.erase(session.mapped().node_id) > 0) connection_changed_(session.mapped().node_id);
}

void Sessions::forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder) {
  if (const auto found = by_node_.find(node_id); found != by_node_.end()) {
    // The server has judged the request, and a node must not learn its callers' tokens.
    request.headers.erase("x-nomad-token");
    request.headers.erase("authorization");
    outbox_.flush(found->second->id);
    return found->second->channel->forward(std::move(request), std::move(responder));
  }
  const Ref<Node> node = context_.state().find<Node>(node_id);
  responder->send(error_response(make_error(ErrorKind::unavailable, "node {} is not connected to this server",
                                            node ? quote(node->name) : quote(node_id))));
}

void Sessions::receive(Session& session, protocol::Message message) {
  if (auto* hello = std::get_if<protocol::Hello>(&message)) return greet(session, std::move(*hello));
  if (session.node_id.empty()) return;
  if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&message)) return renew(session, *heartbeat);
  if (auto* report = std::get_if<protocol::LeaseReport>(&message)) {
    heartbeats_.renew(session.node_id);  // Its former vouchers may have renewed it until now.
    return lease_listeners_.reported(session.node_id, std::move(*report));
  }
  if (const auto* ack = std::get_if<protocol::DutiesAck>(&message))
    return lease_listeners_.acknowledged(session.node_id, *ack);
  if (auto* reports = std::get_if<protocol::Reports>(&message)) record(session, std::move(*reports));
}

Status Sessions::admit(const Session& session, protocol::Hello hello) {
  if (hello.version != protocol::version) {
    return invalid("the client speaks protocol {} and this server {}; upgrade the older one", hello.version,
                   protocol::version);
  }
  if (hello.region != context_.settings.region) {
    return invalid("the client is in region {} and this server in {}", quote(hello.region),
                   quote(context_.settings.region));
  }
  const std::string cluster = cluster_id(context_.state(), hello.cluster_id);
  if (cluster.empty()) return failure("the server cannot store anything yet");
  if (!hello.cluster_id.empty() && hello.cluster_id != cluster) {
    return invalid(
        "the client has joined another cluster before; restore that one's snapshot here or, to move the "
        "client, stop its tasks and give it a fresh data_dir");
  }
  if (!session.node_id.empty() && session.node_id != hello.node.id)
    return invalid("a connection serves one node");

  Edit edit(context_);
  reopen_lease(edit, hello.node.id, hello.keeps_leases);
  const std::string node_id = hello.node.id;
  if (Status registered = register_node(edit, std::move(hello.node)); !registered) return registered;
  if (session.node_id.empty()) take_holdings(edit, node_id, hello.holdings);
  edit.commit();
  return {};
}

void Sessions::greet(Session& session, protocol::Hello hello) {
  const std::string node_id = hello.node.id;
  const std::string name = quote(hello.node.name);
  const std::string known_as = cluster_id(context_.state(), hello.cluster_id);
  if (const Status admitted = admit(session, std::move(hello)); !admitted) {
    log::warn("refused node {} at {}: {}", name, session.channel->peer_address(), admitted.error().message);
    context_.store.when_durable(
        session.lifetime.guard([this, &session, reason = admitted.error().message](const Status&) {
          tell(session, protocol::Refusal{reason});
        }));
    return;
  }
  if (session.node_id.empty()) {
    log::info("node {} ({}) connected from {}", name, short_id(node_id), session.channel->peer_address());
    disconnect(node_id);
    session.node_id = node_id;
    session.hello_deadline = {};
    by_node_[node_id] = &session;
    connection_changed_(node_id);
  }
  heartbeats_.renew(node_id);
  welcome(session, known_as);
}

void Sessions::welcome(Session& session, const std::string& known_as) {
  protocol::Welcome greeting{
      .cluster_id = known_as, .heartbeat_ttl = heartbeats_.ttl(), .has_acls = context_.settings.acl.enabled};
  protocol::Assignments all{.index = context_.store.index(),
                            .complete = true,
                            .allocations = context_.state().allocations_by_node().list(session.node_id),
                            .grants = grants_on(context_.state(), session.node_id),
                            .lease = offer_in(context_.state().find<NodeLease>(session.node_id))};
  auto send = [this, &session, greeting = std::move(greeting),
               all = std::move(all)](const Status& durable) mutable {
    if (!durable) return close(session.id);
    if (std::exchange(session.synced, true)) return tell(session, std::move(greeting));
    // It answers the Welcome with reports on all that it has. After a restart, so does every other node.
    std::vector<protocol::Message> greetings{std::move(greeting)};
    if (!servers_.addresses.empty()) greetings.emplace_back(servers_);
    outbox_.welcome(session.id, *session.channel, std::move(greetings), std::move(all));
  };
  context_.store.when_durable(session.lifetime.guard(std::move(send)));
}

// The answer says nothing of the state, so it need not wait for the disk, and a full or slow disk
// takes no node down. But one of several servers renews a lease only once it has proved that it still leads.
void Sessions::renew(Session& session, const protocol::Heartbeat& heartbeat) {
  heartbeats_.renew(session.node_id);
  const Ref<NodeLease> lease = context_.state().find<NodeLease>(session.node_id);
  const protocol::HeartbeatAck ack{heartbeat.sequence, heartbeats_.ttl(), lease && lease->revoked_at != 0};
  if (!lease || !context_.store.is_shared()) return session.channel->send(ack);
  context_.store.when_durable(session.lifetime.guard([&session, ack](const Status& leads) {
    if (leads) session.channel->send(ack);
  }));
}

void Sessions::record(Session& session, protocol::Reports reports) {
  Edit edit(context_);
  for (protocol::AllocReport& report : reports.allocations) {
    apply_report(edit, session.node_id, std::move(report));
  }
  for (const protocol::MountReport& report : reports.mounts) {
    apply_mount_report(edit, session.node_id, report);
  }
  edit.commit();
  context_.store.when_durable(
      session.lifetime.guard([this, &session, sequence = reports.sequence](const Status& durable) {
        tell(session, protocol::ReportsAck{sequence, durable ? "" : durable.error().message});
      }));
}

void Sessions::prepare(const store::ChangeSet& changes) {
  // An index is used again after a rollback.
  grant_news_.erase(grant_news_.lower_bound(changes.index()), grant_news_.end());
  std::map<std::string, GrantNews> news = grant_news(context_.state(), changes);
  if (!news.empty()) grant_news_.emplace(changes.index(), std::move(news));
}

void Sessions::publish(const store::ChangeSet& changes) {
  // A purged node's client learns of it by saying hello again.
  for (const auto& [id, before, after] : changes.of<Node>()) {
    if (!after) disconnect(id);
  }
  // A node must see which terms, if any, came before the new ones.
  for (const store::Change<NodeLease>& change : changes.of<NodeLease>()) {
    flush(change.key);
  }
  for (const store::Change<Allocation>& change : changes.of<Allocation>()) {
    const bool for_client = !change.after || change.after->alloc_modify_index == changes.index();
    AssignmentDraft* draft = for_client ? draft_for(change.latest().node_id, changes.index()) : nullptr;
    if (draft != nullptr) change.after ? draft->put(change.after) : draft->remove_allocation(change.key);
  }
  // News of volumes and leases does not wait its turn, since a heartbeat's answer must not overtake it.
  std::set<std::string> urgent;
  if (const auto prepared = grant_news_.extract(changes.index())) {
    for (auto& [node_id, news] : prepared.mapped()) {
      if (AssignmentDraft* draft = draft_for(node_id, changes.index())) add_news(*draft, std::move(news));
      urgent.insert(node_id);
    }
  }
  for (const auto& [id, before, after] : changes.of<NodeLease>()) {
    const std::optional<LeaseOffer> offer = offer_in(after);
    if (!offer || offer == offer_in(before)) continue;
    if (AssignmentDraft* draft = draft_for(id, changes.index())) draft->put(*offer);
    urgent.insert(id);
  }
  for (const std::string& node_id : urgent) {
    flush(node_id);
  }
}

void Sessions::flush(const std::string& node_id) {
  if (const auto found = by_node_.find(node_id); found != by_node_.end()) outbox_.flush(found->second->id);
}

// Null for a node that will be sent everything when it connects.
AssignmentDraft* Sessions::draft_for(const std::string& node_id, uint64_t index) {
  const auto found = by_node_.find(node_id);
  if (found == by_node_.end() || !found->second->synced) return nullptr;
  AssignmentDraft& draft = outbox_.draft_for(found->second->id, *found->second->channel);
  draft.advance_to(index);
  return &draft;
}

}  // namespace berth::server
