#include "shim/connect.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace berth::shim {

Descriptor connect_to(const std::string& path, int open_flags) {
  // A socket's path is limited to 107 bytes. Going through a descriptor makes it short.
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC | open_flags));
  if (!file) return {};
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path_of(file).copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return connection;
}

}  // namespace berth::shim
