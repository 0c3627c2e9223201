#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "protocol/frame.hpp"
#include "protocol/messages.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"

namespace berth::bench {

// Summed over a fleet.
struct Counts {
  int64_t connected = 0;  // Nodes that have had their assignments on the present link.
  int64_t assigned = 0;   // Allocations that are to run.
  int64_t unacknowledged = 0;
  int64_t links_lost = 0;
  Duration slowest_heartbeat{};
};
BOOST_DESCRIBE_STRUCT(Counts, (), (connected, assigned, unacknowledged, links_lost, slowest_heartbeat))

struct Fleet {
  Executor& executor;
  Dialer& dialer;
  Random& random;
  std::vector<std::string> servers;
  Counts counts;
};

struct Assigned;

// What a server sees of a client, with a real client's timing. It runs nothing and stores nothing.
class LightClient {
 public:
  LightClient(Fleet& fleet, int number);

 private:
  struct Work {
    std::vector<std::string> tasks;
    std::string deployment_id;
    Timestamp started_at;
    bool is_stopped = false;
  };

  void dial();
  void greet(std::unique_ptr<Link> link);
  void drop();
  void expect_answer();
  Status receive(std::string_view text);

  Status take(const protocol::Welcome& welcome);
  Status take(const protocol::HeartbeatAck& ack);
  Status take(const protocol::ReportsAck& ack);
  Status take(const Assigned& assigned);
  void schedule_heartbeat(Duration ttl);
  void owe_report(const std::string& alloc_id);
  void send_reports();

  Fleet& fleet_;
  int number_;
  size_t dials_ = 0;
  size_t failures_ = 0;
  Duration patience_;
  std::unique_ptr<Link> link_;
  bool is_connected_ = false;
  Subscription dialing_;
  Subscription heartbeat_timer_;
  Subscription silence_timer_;
  Instant heartbeat_sent_;
  uint64_t sequence_ = 0;
  std::map<std::string, Work> work_;
  std::vector<std::string> unsent_;  // These two are IDs of allocations.
  std::vector<std::string> in_flight_;
};

}  // namespace berth::bench
