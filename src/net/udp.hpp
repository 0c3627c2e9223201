#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"

namespace berth::net {

// `reply` may be called later, even after the listener has gone. What cannot be sent at once is dropped.
using DatagramHandler =
    std::function<void(std::string_view datagram, std::function<void(std::string)> reply)>;

// Datagrams are cut off after 4 KiB. A reply comes from the address that was asked, as a caller demands,
// even if the socket listens on all.
Result<std::unique_ptr<Listener>> listen_udp(EventLoop& loop, const HostPort& address,
                                             DatagramHandler handler);

}  // namespace berth::net
