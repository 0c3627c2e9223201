#include "cli/drain_monitor.hpp"

#include <map>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "cli/monitor.hpp"
#include "cli/node_view.hpp"
#include "model/allocation.hpp"
#include "model/node.hpp"

namespace berth::cli {
namespace {

// One query can wait for the node or for its allocations, so the allocations are read this often.
constexpr Duration look_interval = 500ms;

class DrainMonitor {
 public:
  DrainMonitor(Session& session, const std::string& node_id)
      : session_(session), target_(Target("/v1/node") / node_id) {}

  Result<int> run() {
    say("Following the drain; Ctrl-C does not cancel it");
    while (!session_.output().closed()) {
      Result<Node> node = await_node();
      if (!node) return node.error();
      if (const Status reported = report_allocations(); !reported) return reported.error();
      if (!node->drain) return report_end(*node);
      report_node(*std::move(node));
    }
    return exit_output_closed;
  }

 private:
  Result<Reply> get(const Target& target) {
    return get_despite_outages(session_.output(), session_.api(), target);
  }

  Result<Node> await_node() {
    const Result<Reply> reply =
        get(target_.with("index", std::to_string(index_)).with("wait", format_duration(look_interval)));
    if (!reply) return reply.error();
    // A proxy that drops the header would otherwise turn waiting into a busy loop.
    if (reply->index == 0) std::this_thread::sleep_for(look_interval);
    index_ = reply->index;
    return decode<Node>(reply);
  }

  Status report_allocations() {
    auto allocs = decode<std::vector<Allocation>>(get(target_ / "allocations"));
    if (!allocs) return allocs.error();
    for (const Allocation& alloc : *allocs) {
      // What was marked before the monitor began is news too.
      const Progress now{alloc.desired_transition.migrate.value_or(false), alloc.client_status};
      Progress& seen =
          seen_.try_emplace(alloc.id, Progress{now.is_marked && has_ended(alloc), now.status}).first->second;
      const std::string subject =
          fmt::format("Alloc {} ({})", quote(session_.view().id(alloc.id)), alloc.name);
      if (now.is_marked && !seen.is_marked) say(subject + " marked for migration");
      if (now.status != seen.status) {
        say(fmt::format("{} status {} -> {}", subject, to_string(seen.status), to_string(now.status)));
      }
      seen = now;
    }
    return {};
  }

  void report_node(Node node) {
    if (node.drain_strategy != node_.drain_strategy) say("Drain: " + describe_drain(node));
    if (node.status == NodeStatus::down && node_.status != NodeStatus::down)
      say("The node is down", Tone::warning);
    if (node.status_description != node_.status_description && !node.status_description.empty()) {
      say(node.status_description);
    }
    node_ = std::move(node);
  }

  int report_end(const Node& node) {
    if (node.last_drain && node.last_drain->status == DrainStatus::canceled) {
      say("Drain canceled for node " + node.id, Tone::bad);
      return exit_failure;
    }
    say("Drain complete for node " + node.id, Tone::good);
    return exit_success;
  }

  void say(std::string_view text, Tone tone = Tone::plain) {
    session_.output().say(fmt::format("{}: {}", format_time(session_.view().now), single_line(text)), tone);
  }

  struct Progress {
    bool is_marked = false;
    ClientStatus status = ClientStatus::pending;
  };

  Session& session_;
  Target target_;
  uint64_t index_ = 0;
  Node node_;
  std::map<std::string, Progress> seen_;  // By allocation ID.
};

}  // namespace

Result<int> monitor_drain(Session& session, const std::string& node_id) {
  return DrainMonitor(session, node_id).run();
}

}  // namespace berth::cli
