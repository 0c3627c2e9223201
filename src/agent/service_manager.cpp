#include "agent/service_manager.hpp"

#include <cstddef>
#include <cstdlib>

#include <sys/socket.h>
#include <sys/un.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {

ServiceManager::ServiceManager() {
  constexpr const char* name = "NOTIFY_SOCKET";
  if (const char* value = std::getenv(name)) socket_ = value;
  ::unsetenv(name);
}

void ServiceManager::reloading() const {
  send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}",
                   std::chrono::steady_clock::now().time_since_epoch() / 1us));
}

void ServiceManager::send(std::string_view message) const {
  if (socket_.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  if ((socket_.front() != '/' && socket_.front() != '@') || socket_.size() >= sizeof address.sun_path) {
    return log::warn("NOTIFY_SOCKET is not the address of a Unix socket: {}", quote(socket_));
  }
  socket_.copy(address.sun_path, socket_.size());
  if (socket_.front() == '@') address.sun_path[0] = '\0';
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_.size());
  const Descriptor sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!sender || ::sendto(sender.get(), message.data(), message.size(), MSG_NOSIGNAL,
                          reinterpret_cast<const sockaddr*>(&address), length) < 0) {
    log::warn("cannot notify the service manager at {}: {}", quote(socket_), errno_text());
  }
}

}  // namespace berth::agent
