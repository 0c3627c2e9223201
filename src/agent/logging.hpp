#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "api/log_feed.hpp"
#include "base/result.hpp"
#include "config/agent_config.hpp"

namespace berth::agent {

inline constexpr int64_t max_rotated_log_files = 1000;

// The sink of base/log.hpp: standard output, the log file, syslog and whoever runs `monitor`.
class Logging {
 public:
  // Once, before other threads start.
  Status start(const config::AgentConfig& config);

  // Takes the new level, and opens the file again in case something else has moved it away.
  void reload(const config::AgentConfig& config);

  api::LogFeed& feed() { return feed_; }

 private:
  class Outputs;

  void listen(const config::AgentConfig& config);

  api::LogFeed feed_;
  std::shared_ptr<Outputs> outputs_;
  Subscription listening_;
};

}  // namespace berth::agent
