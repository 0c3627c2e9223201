#pragma once

#include <string>
#include <string_view>

namespace berth::agent {

// Tells systemd how the agent is doing. Without NOTIFY_SOCKET it does nothing.
class ServiceManager {
 public:
  // Takes NOTIFY_SOCKET out of the environment, so that no task can speak for the agent.
  // Make it before other threads start.
  ServiceManager();

  void ready() const { send("READY=1"); }
  // Follow it with ready(), whether the reload succeeds or not.
  void reloading() const;
  void stopping() const { send("STOPPING=1"); }

 private:
  void send(std::string_view message) const;

  std::string socket_;
};

}  // namespace berth::agent
