#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "agent/settings.hpp"
#include "api/log_feed.hpp"
#include "base/random.hpp"
#include "net/event_loop.hpp"
#include "runtime/storage.hpp"
#include "sqlite/storage.hpp"

namespace berth::agent {

class AgentTls;

// What the process gives to both roles. All of it outlives them.
struct Surroundings {
  const Plan& plan;
  net::EventLoop& loop;
  Random& random;
  bool keeps_state = true;              // False in a temporary directory, where syncing would be wasted.
  int64_t original_max_open_files = 0;  // The soft limit with which the agent was started.
  AgentTls& tls;
  api::LogFeed& logs;
};

// Not state.db, which is Nomad's file in a directory taken over from it.
inline constexpr std::string_view database_file = "berth.db";

// The database in `directory`, which is made for the agent's user alone.
Result<std::unique_ptr<Storage>> open_storage(const Surroundings& around, const std::string& directory,
                                              const sqlite::Options& options);

}  // namespace berth::agent
