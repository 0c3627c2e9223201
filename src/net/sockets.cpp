#include "net/sockets.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <thread>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "base/text.hpp"

namespace berth::net {
namespace {

constexpr int keepalive_idle_seconds = 30;
constexpr int keepalive_interval_seconds = 10;
constexpr int keepalive_probes = 3;

Result<std::vector<SocketAddress>> look_up(const HostPort& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (code != 0) {
    const std::string cause = code == EAI_SYSTEM ? errno_text() : to_lower(gai_strerror(code));
    return make_error(ErrorKind::unavailable, "cannot resolve {}: {}", quote(address.host), cause);
  }

  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    SocketAddress& added = addresses.emplace_back();
    std::memcpy(&added.storage, entry->ai_addr, entry->ai_addrlen);
    added.length = entry->ai_addrlen;
  }
  return addresses;
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

}  // namespace

std::optional<SocketAddress> numeric_address(const HostPort& address) {
  const auto found = look_up(address, AI_NUMERICHOST);
  if (!found) return std::nullopt;
  return found->front();
}

Result<std::vector<SocketAddress>> resolve(const HostPort& address) {
  return look_up(address, 0);
}

Result<SocketAddress> unix_address(std::string_view path) {
  sockaddr_un named{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof named.sun_path) {
    return invalid("the path of a socket must have from 1 to {} bytes", sizeof named.sun_path - 1);
  }
  path.copy(named.sun_path, path.size());
  SocketAddress address{.length = sizeof named};
  std::memcpy(&address.storage, &named, sizeof named);
  return address;
}

Result<SocketAddress> address_to_bind(const HostPort& address) {
  const auto candidates = resolve(address);
  if (!candidates) return candidates.error();
  const auto ipv4 = std::ranges::find(*candidates, AF_INET, &SocketAddress::family);
  return ipv4 != candidates->end() ? *ipv4 : candidates->front();
}

Status bind_patiently(const Descriptor& socket, const SocketAddress& address) {
  constexpr int most_tries = 50;
  constexpr auto pause = std::chrono::milliseconds(10);
  for (int tries = 1; bind(socket.get(), address.get(), address.length) != 0; ++tries) {
    if (errno != EADDRINUSE || tries == most_tries) return bind_error(errno);
    std::this_thread::sleep_for(pause);
  }
  return {};
}

Error bind_error(int code) {
  switch (code) {
    case EADDRINUSE:
      return {ErrorKind::conflict, "address already in use; is another agent running?"};
    case EADDRNOTAVAIL:
      return invalid("no network interface of this machine has that address");
    case EACCES:
      return {ErrorKind::forbidden,
              "permission denied; a port below 1024 needs root or CAP_NET_BIND_SERVICE"};
    default:
      return failure("{}", errno_text(code));
  }
}

HostPort to_host_port(const SocketAddress& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address.get(), address.length, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);

  // A socket that listens on :: sees its IPv4 peers in this form.
  constexpr std::string_view mapped = "::ffff:";
  std::string_view text = host.data();
  if (text.starts_with(mapped) && text.find('.') != std::string_view::npos) text.remove_prefix(mapped.size());
  return {std::string(text), static_cast<uint16_t>(parse_integer(port.data()).value_or(0))};
}

Result<Descriptor> open_socket(int family) {
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return Error{ErrorKind::unavailable, errno_text()};
  if (family != AF_UNIX) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, keepalive_interval_seconds);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, keepalive_probes);
  }
  return socket;
}

}  // namespace berth::net
