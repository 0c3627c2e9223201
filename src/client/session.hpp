#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/held_requests.hpp"
#include "client/local_store.hpp"
#include "client/outbox.hpp"
#include "client/surroundings.hpp"
#include "protocol/channel.hpp"

namespace berth::client {

// The node's one connection: finds a server, keeps the node alive there, and delivers its reports.
class Session {
 public:
  struct Callbacks {
    // Never older than what was applied before. The first on each connection is complete.
    std::function<void(const protocol::Assignments&)> assigned;
    std::function<void()> delivered;  // Some reports are now durable at the server.
    // The server has renewed the node, on a request that was sent at `asked_at`.
    std::function<void(Instant asked_at, Duration ttl)> answered;
    // And its lease, with that time counted from the boot. Only after the assignments that came with it.
    std::function<void(Duration asked_at)> renewed;
    std::function<void(const protocol::Candidates&)> proposed;
    std::function<void(const protocol::Duties&)> instructed;
    std::function<protocol::Holdings()> holdings;
  };

  Session(Surroundings surroundings, LocalStore& store, Callbacks callbacks);

  void start();
  // Tells the server of the node as it is now.
  void announce();

  void report(protocol::AllocReport report);
  void report(protocol::MountReport report);
  // Lost while there is no server.
  void send(const protocol::Message& message);
  void forget_mount(const std::string& claim_id) { mount_outbox_.forget(claim_id); }
  void forget(const std::string& alloc_id) { outbox_.forget(alloc_id); }
  bool is_delivered(const std::string& alloc_id) const { return outbox_.is_delivered(alloc_id); }

  // "" while there is none.
  std::string server() const { return welcomed_ ? address_ : ""; }
  // As the last server said.
  bool cluster_has_acls() const { return cluster_has_acls_; }
  const std::vector<std::string>& known_servers() const { return servers_; }
  void suggest(const std::vector<std::string>& servers);
  // Waits while a server has yet to answer this node's hello, and fails at once if there is none.
  void forward(Request request, std::shared_ptr<Responder> responder);

 private:
  // When a request was sent, by both clocks.
  struct Asking {
    Instant at;
    Duration since_boot{};
  };

  Asking asking_now() const;
  void list_servers();
  void dial();
  void greet(std::unique_ptr<Link> link);
  void drop(const std::string& why);

  void serve(Request request, std::shared_ptr<Responder> responder) const;
  void receive(const protocol::Message& message);
  void handle(const protocol::Welcome& welcome);
  void handle(const protocol::Servers& servers);
  void handle(const protocol::Refusal& refusal);
  void handle(const protocol::HeartbeatAck& ack);
  void handle(const protocol::Assignments& assignments);
  void handle(const protocol::ReportsAck& ack);
  void handle(const protocol::Candidates& candidates) const { callbacks_.proposed(candidates); }
  void handle(const protocol::Duties& duties) const;

  std::optional<Asking> note_hello_answered();
  void repeat_forgotten_ends(const protocol::Assignments& all);
  void schedule_heartbeat(Duration ttl);
  void expect_answer();
  void send_reports_after(Duration delay);
  void send_reports();

  Surroundings surroundings_;
  LocalStore& store_;
  Callbacks callbacks_;
  Outbox<protocol::AllocReport> outbox_;
  Outbox<protocol::MountReport> mount_outbox_;

  std::vector<std::string> suggested_;
  std::vector<std::string> servers_;  // The configured ones, then the learnt and the suggested.
  size_t server_index_ = 0;
  std::string address_;  // The latest that was dialled. It may since have left `servers_`.
  bool is_started_ = false;
  size_t failures_ = 0;  // Since a server last sent assignments.
  Duration patience_;
  std::string last_complaint_;

  std::unique_ptr<protocol::Channel> channel_;
  HeldRequests held_;
  bool welcomed_ = false;
  bool cluster_has_acls_ = false;
  bool reports_paused_ = false;
  uint64_t heartbeat_sequence_ = 0;
  Asking heartbeat_sent_;
  Asking last_heard_;               // The latest request that the server on this link is known to have had.
  std::deque<Asking> hellos_sent_;  // Those that await their answer.
  Duration ttl_{};
  uint64_t reports_sequence_ = 0;

  Subscription dialing_;
  Subscription heartbeat_timer_;
  Subscription silence_timer_;
  Subscription reports_timer_;
  std::optional<Instant> reports_due_;
};

}  // namespace berth::client
