#include "agent/task_sockets.hpp"

#include <utility>

#include <fcntl.h>
#include <sys/stat.h>

#include "drivers/os_error.hpp"
#include "net/http_server.hpp"
#include "shim/descriptor.hpp"

namespace berth::agent {
namespace {

// One task must not use up the agent's descriptors.
constexpr size_t connections_per_task = 100;

// Who may reach the socket is up to the mode of secrets/. The task may have swapped it for a link by now.
Status open_to_all(const shim::Descriptor& secrets) {
  const shim::Descriptor socket(
      openat(secrets.get(), client::task_socket_name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat info{};
  if (!socket || fstat(socket.get(), &info) != 0) return drivers::os_error("open", client::task_socket_name);
  if (!S_ISSOCK(info.st_mode) || info.st_nlink != 1) return failure("the socket has been replaced");
  if (chmod(path_of(socket).c_str(), DEFFILEMODE) != 0)
    return drivers::os_error("set the mode of", client::task_socket_name);
  return {};
}

class UnixTaskSockets final : public client::TaskSockets {
 public:
  UnixTaskSockets(net::EventLoop& loop, Handler handler) : loop_(loop), handler_(std::move(handler)) {}

  Result<Subscription> open(const std::string& alloc_root, const std::string& task) override {
    const shim::Descriptor secrets =
        shim::open_subdirectory(shim::open_subdirectory(shim::open_directory(alloc_root), task), "secrets");
    if (!secrets) return drivers::os_error("open", "secrets");
    auto listener = net::listen_http_unix(loop_, path_of(secrets) + "/" + client::task_socket_name, handler_,
                                          {.connections = connections_per_task});
    if (!listener) return listener.error();
    if (const Status opened = open_to_all(secrets); !opened) return opened.error();
    return Subscription([held = std::shared_ptr(*std::move(listener))]() mutable { held.reset(); });
  }

 private:
  net::EventLoop& loop_;
  Handler handler_;
};

}  // namespace

std::unique_ptr<client::TaskSockets> make_task_sockets(net::EventLoop& loop, Handler handler) {
  return std::make_unique<UnixTaskSockets>(loop, std::move(handler));
}

}  // namespace berth::agent
