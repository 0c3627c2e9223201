#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "net/address.hpp"
#include "net/links.hpp"
#include "runtime/descriptor.hpp"

namespace berth::net {

// Carries the connections between programs that each know the others only as Unix sockets in a directory.
// So they get the agent's TLS and its one port, and a change of address concerns none of them.
//
// It has a thread of its own, so that a busy agent does not look like a dead one. A connection begins with a
// line that names the socket which it wants and gives the password, and is closed after a few silent seconds.
class Switchboard {
 public:
  struct Options {
    std::string directory;
    std::string own_socket;  // The local program listens there.
    std::string password;    // Every switchboard has the same.
    // Both are asked on the switchboard's thread, and may be empty.
    std::function<Door(EventLoop&)> door;
    CurrentTlsClient tls;
  };

  virtual ~Switchboard() = default;

  // Keeps a socket of each name, which leads to the switchboard at that address.
  virtual void route(std::map<std::string, HostPort> sockets) = 0;
  // Takes a connection from another switchboard, from which nothing has been read.
  virtual void admit(Descriptor socket) = 0;
};

Result<std::unique_ptr<Switchboard>> open_switchboard(Switchboard::Options options);

// A port for links and for a switchboard, which are told apart by their first byte.
Result<std::unique_ptr<Listener>> listen_shared(EventLoop& loop, const HostPort& address, LinkGreeter links,
                                                std::function<void(Descriptor)> switchboard);

}  // namespace berth::net
