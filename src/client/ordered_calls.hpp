#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "client/call_tally.hpp"
#include "csi/plugin.hpp"
#include "csi/secrets.hpp"
#include "runtime/turns.hpp"

namespace berth::client {

// What the instances of one plugin on this node have in common.
struct PluginLine {
  static constexpr size_t max_secrets = 10'000;

  explicit PluginLine(Executor& executor) : turns(executor) {}

  bool knows_all_secrets() const { return secrets.size() < max_secrets; }

  Turns turns;           // By volume or snapshot.
  csi::Secrets secrets;  // Those that the plugin has been sent, and so might repeat.
  CallTallies tallies;
};

// The way to one instance of a plugin. Calls about one volume or snapshot go one at a time, in the order
// made, and the wait counts towards the deadline. An attach or a detach waits only briefly. Every call is
// answered, even if the instance ends.
class OrderedCalls final : public csi::Plugin {
 public:
  OrderedCalls(Executor& executor, std::shared_ptr<PluginLine> line)
      : executor_(executor), line_(std::move(line)) {}

  void call(csi::Call call, Duration deadline, Done done) override;

  // Until then, and after close(), calls fail as not sent.
  void open(std::unique_ptr<csi::Plugin> connection) { connection_ = std::move(connection); }

  // Drops the connection, and fails the calls that it has not answered.
  void close();

  // For the client's end: answers nobody. The callers may hold this object, and so keep each other alive.
  void abandon();

  // Whether a call about a volume or a snapshot is under way, or was the last about it and got no answer.
  bool may_be_working() const { return !unanswered_.empty(); }

 private:
  struct Pending {
    std::string subject;
    csi::Call call;
    Instant due;
    Done done;
    Subscription patience;  // While it waits for its turn.
    Turns::Turn turn;
    bool was_sent = false;
    bool is_a_repeat = false;  // Its subject was unanswered already.
    std::string_view rpc;
    Instant asked_at;
  };

  void send(uint64_t id, Turns::Turn turn);
  void finish(uint64_t id, const csi::Outcome<csi::Reply>& outcome);

  Executor& executor_;
  std::shared_ptr<PluginLine> line_;
  std::unique_ptr<csi::Plugin> connection_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Pending> pending_;
  std::set<std::string> unanswered_;  // Subjects.
  Lifetime lifetime_;
};

}  // namespace berth::client
