#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"
#include "net/stream.hpp"
#include "runtime/exchange.hpp"

namespace berth::net {

struct HttpLimits {
  size_t head_bytes = size_t{64} << 10;  // The request line and headers. Beyond it, 431.
  size_t body_bytes = size_t{32} << 20;  // Beyond it, 413.
  size_t connections = 20'000;           // Beyond it, 503.
  size_t connections_per_peer = 0;       // From one IP address; 0 for any number. Beyond it, 429.
  Duration head_time = 10s;              // To send the head, from its first byte. Beyond it, 408.
  Duration body_time = 2min;             // To send the body. Beyond it, 408.
  Duration idle_time = 2min;             // Between requests.
  Duration stall_time = 5min;            // For a caller that takes no byte of its reply.
  std::map<std::string, size_t, std::less<>> body_bytes_by_path;  // In place of `body_bytes`.
  Door door;                                                      // Such as TLS. May be null.
};

// Serves HTTP/1.1 on `address`, an IP address or a host name. The handler sees HEAD as GET.
Result<std::unique_ptr<Listener>> listen_http(EventLoop& loop, const std::string& address, uint16_t port,
                                              Handler handler, HttpLimits limits = {});

// The same on a Unix socket, which replaces what is at `path`.
Result<std::unique_ptr<Listener>> listen_http_unix(EventLoop& loop, const std::string& path, Handler handler,
                                                   HttpLimits limits = {});

}  // namespace berth::net
