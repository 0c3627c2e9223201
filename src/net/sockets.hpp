#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <sys/socket.h>

#include "base/result.hpp"
#include "net/address.hpp"
#include "runtime/descriptor.hpp"

// The system calls that the blocking client and the event loop's sockets share.
namespace berth::net {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = sizeof(sockaddr_storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
};

// Never blocks. Nothing if the host is a name.
std::optional<SocketAddress> numeric_address(const HostPort& address);
// May block. Gives at least one address.
Result<std::vector<SocketAddress>> resolve(const HostPort& address);
Result<SocketAddress> unix_address(std::string_view path);

// May block. Of a name's addresses, one of IPv4 is preferred.
Result<SocketAddress> address_to_bind(const HostPort& address);
// Waits up to half a second for a port that is taken: a killed agent's child holds its sockets until it has
// run its own program.
Status bind_patiently(const Descriptor& socket, const SocketAddress& address);
// For the errno of a failed bind() or listen().
Error bind_error(int code);

HostPort to_host_port(const SocketAddress& address);

// Non-blocking and close-on-exec. A TCP socket sends at once, and notices a peer that has vanished.
Result<Descriptor> open_socket(int family);

}  // namespace berth::net
