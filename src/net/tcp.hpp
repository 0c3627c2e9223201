#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"
#include "net/stream.hpp"
#include "runtime/descriptor.hpp"

namespace berth::net {

Result<std::unique_ptr<Listener>> listen_tcp(EventLoop& loop, const HostPort& address,
                                             std::function<void(std::unique_ptr<Stream>)> accepted);

// The same, for a caller that has yet to choose the loop which serves each connection.
Result<std::unique_ptr<Listener>> listen_tcp_sockets(EventLoop& loop, const HostPort& address,
                                                     std::function<void(Descriptor)> accepted);
Result<std::unique_ptr<Stream>> adopt_tcp(EventLoop& loop, Descriptor socket);

// Replaces what is at `path`, which may be of any length.
Result<std::unique_ptr<Listener>> listen_unix(EventLoop& loop, const std::string& path,
                                              std::function<void(std::unique_ptr<Stream>)> accepted);

// Tries each address that the host has. The caller limits the time, by ending the subscription.
Subscription connect_tcp(EventLoop& loop, const HostPort& address,
                         std::function<void(Result<std::unique_ptr<Stream>>)> done);

// The same for a Unix socket, whose peer has no host and port 0.
Subscription connect_unix(EventLoop& loop, const std::string& path,
                          std::function<void(Result<std::unique_ptr<Stream>>)> done);

// For a Unix socket that is connected already.
Result<std::unique_ptr<Stream>> adopt_unix(EventLoop& loop, Descriptor socket);

}  // namespace berth::net
