#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"

namespace berth::net {

// `reply` must be called once, now or later. Given nothing, it sends nothing, and closes a connection.
using DnsHandler =
    std::function<void(std::string_view message, bool over_tcp, std::function<void(std::string)> reply)>;

struct DnsLimits {
  size_t connections = 256;   // A further one takes the place of the oldest.
  Duration query_time = 10s;  // For a connection to bring its next query and take the reply.
};

// Carries DNS messages over UDP and TCP on the same port, and knows nothing of their content.
Result<std::unique_ptr<Listener>> listen_dns(EventLoop& loop, const HostPort& address, DnsHandler handler,
                                             DnsLimits limits = {});

}  // namespace berth::net
