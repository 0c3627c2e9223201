#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "made_up_work.hpp"
#include "protocol/tunnel.hpp"
#include "runtime/executor.hpp"
#include "runtime/link.hpp"

namespace berth::bench {

struct Fleet {
  Executor& executor;
  Dialer& dialer;
  Random& random;
  std::vector<std::string> servers;
  Instant started = executor.now();
  Counts counts;
  std::set<std::string> failed_servers;  // Each is named once.
};

// What a server sees of a client, with a real client's timing. It runs nothing and stores nothing.
class LightClient {
 public:
  LightClient(Fleet& fleet, int number);

 private:
  void dial();
  void greet(std::unique_ptr<Link> link);
  void drop();
  void expect_answer();
  Status receive(std::string_view text);

  Status take(const protocol::Welcome& welcome);
  Status take(const protocol::HeartbeatAck& ack);
  Status take(const protocol::ReportsAck& ack);
  Status take(const Assigned& assigned);
  Status take(const protocol::Candidates& candidates);
  Status take(const protocol::Duties& duties);
  void schedule_heartbeat(Duration ttl);
  void send_reports();

  Fleet& fleet_;
  int number_;
  size_t dials_ = 0;
  size_t failures_ = 0;
  Duration patience_;
  std::unique_ptr<Link> link_;
  std::shared_ptr<protocol::Tunnel> tunnel_;
  bool is_connected_ = false;
  Subscription dialing_;
  Subscription heartbeat_timer_;
  Subscription silence_timer_;
  Instant heartbeat_sent_;
  uint64_t sequence_ = 0;
  protocol::LeaseReport lease_;
  bool is_vouched_for_ = false;
  MadeUpWork work_;
};

}  // namespace berth::bench
