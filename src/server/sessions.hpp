#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "protocol/channel.hpp"
#include "server/context.hpp"
#include "server/csi_grants.hpp"
#include "server/heartbeats.hpp"
#include "server/outbox.hpp"

namespace berth::server {

// Answers an API request that came over a node's link.
using NodeHandler = std::function<void(const std::string& node_id, Request, std::shared_ptr<Responder>)>;

// The server's end of every client's connection.
class Sessions {
 public:
  Sessions(const Context& context, Heartbeats& heartbeats, NodeHandler node_requests);
  ~Sessions();

  void accept(std::unique_ptr<Link> link);
  void disconnect(const std::string& node_id);
  bool is_connected(const std::string& node_id) const { return by_node_.contains(node_id); }
  void forward(const std::string& node_id, Request request, std::shared_ptr<Responder> responder);

  // Lost unless the node has been sent its allocations on its present link.
  void send(const std::string& node_id, const protocol::Message& message);

  void announce_servers(const std::vector<std::string>& addresses);
  bool has_other_servers() const { return servers_.addresses.size() > 1; }

  struct LeaseListeners {
    std::function<void(const std::string& node_id, protocol::LeaseReport)> reported;
    std::function<void(const std::string& node_id, const protocol::DutiesAck&)> acknowledged;
  };
  void on_lease_news(LeaseListeners listeners) { lease_listeners_ = std::move(listeners); }

  // `changed` runs whenever a node's link has come or gone. It must not change the state.
  void on_connection(std::function<void(const std::string& node_id)> changed) {
    connection_changed_ = std::move(changed);
  }

  // For each change set as it is made: notes the grants that it changes, while the state shows just that one.
  void prepare(const store::ChangeSet& changes);

  // Tells each node of the changes to its allocations and grants. Takes durable change sets only, in order.
  void publish(const store::ChangeSet& changes);

 private:
  struct Session {
    uint64_t id = 0;
    std::unique_ptr<protocol::Channel> channel;
    std::string node_id;  // Empty until a Hello is accepted.
    bool synced = false;  // It has been sent all its allocations, so changes make sense to it.
    Subscription hello_deadline;
    Lifetime lifetime;
  };

  void receive(Session& session, protocol::Message message);
  void greet(Session& session, protocol::Hello hello);
  Status admit(const Session& session, protocol::Hello hello);
  void welcome(Session& session, const std::string& known_as);
  void renew(Session& session, const protocol::Heartbeat& heartbeat);
  void record(Session& session, protocol::Reports reports);
  void tell(Session& session, const protocol::Message& message);
  void flush(const std::string& node_id);
  AssignmentDraft* draft_for(const std::string& node_id, uint64_t index);
  void close(uint64_t session_id);

  const Context& context_;
  Heartbeats& heartbeats_;
  NodeHandler node_requests_;
  std::function<void(const std::string&)> connection_changed_ = [](const std::string&) {};
  std::map<uint64_t, std::map<std::string, GrantNews>>
      grant_news_;  // By index and node, until it is durable.
  LeaseListeners lease_listeners_;
  protocol::Servers servers_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Session> sessions_;
  std::unordered_map<std::string, Session*> by_node_;
  Outbox outbox_{context_};
};

}  // namespace berth::server
