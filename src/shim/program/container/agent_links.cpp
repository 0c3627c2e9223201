#include "shim/program/container/agent_links.hpp"

#include <array>
#include <cerrno>
#include <string>

#include <sys/socket.h>

#include "shim/fields.hpp"

namespace berth::shim {
namespace {

constexpr size_t max_links = 8;

void send_record(const Descriptor& agent, const RunRecord& record) {
  const std::string text = format_record(record);
  send(agent.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

// False once the agent has hung up.
bool take_commands(const Descriptor& agent, std::vector<Command>& commands) {
  std::array<char, max_command_bytes> buffer;
  while (true) {
    const ssize_t count = recv(agent.get(), buffer.data(), buffer.size(), 0);
    if (count < 0 && errno == ECONNRESET) continue;  // Reported once, ahead of what is still queued.
    if (count <= 0) return count < 0 && errno == EAGAIN;
    commands.push_back(decode<Command>({buffer.data(), static_cast<size_t>(count)}));
  }
}

}  // namespace

std::vector<int> AgentLinks::descriptors() const {
  std::vector<int> all{listener_.get()};
  for (const Descriptor& agent : agents_) {
    all.push_back(agent.get());
  }
  return all;
}

std::vector<Command> AgentLinks::serve(const RunRecord& record) {
  while (Descriptor agent{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    send_record(agent, record);
    agents_.push_back(std::move(agent));
  }
  std::vector<Command> commands;
  std::erase_if(agents_, [&](const Descriptor& agent) { return !take_commands(agent, commands); });
  if (agents_.size() > max_links) agents_.erase(agents_.begin(), agents_.end() - max_links);
  return commands;
}

void AgentLinks::announce(const RunRecord& record) const {
  for (const Descriptor& agent : agents_) {
    send_record(agent, record);
  }
}

}  // namespace berth::shim
