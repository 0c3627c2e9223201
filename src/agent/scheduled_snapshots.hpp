#pragma once

#include <cstdint>
#include <optional>

#include "api/metrics_routes.hpp"
#include "config/agent_config.hpp"
#include "server/context.hpp"
#include "snapshot/shelf.hpp"

namespace berth::agent {

// Does what the block `server.snapshots` says, from this server's own state, whether it leads or follows.
class ScheduledSnapshots {
 public:
  // Without the block, it does nothing. `context` must outlive this.
  void start(const config::AgentConfig& config, const server::Context& context);

  api::MetricsSource metrics() const;

 private:
  void take_after(Duration delay);
  void take();
  void write(const Ref<snapshot::Contents>& contents);
  void retry(const Error& why);

  const server::Context* context_ = nullptr;
  Ref<snapshot::Shelf> shelf_;
  Duration interval_{};
  Timestamp started_;
  std::optional<Timestamp> last_good_;
  int64_t failures_ = 0;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::agent
