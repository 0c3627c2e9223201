#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"
#include "net/stream.hpp"
#include "runtime/link.hpp"

// Links between agents, as binary WebSocket messages.
namespace berth::net {

class TlsClient;

// Asked for each connection, so that certificates can be replaced.
using CurrentTlsClient = std::function<std::shared_ptr<const TlsClient>()>;

struct LinkLimits {
  size_t message_bytes = max_link_message_bytes;
  size_t queued_bytes = 2 * max_link_message_bytes;  // Unsent, on one link. Beyond it, the link is cut.
  // Under way at one listener. Beyond it, refused. After a server's restart, every node dials at once.
  size_t handshakes = 16'384;
  Duration handshake_time = 3s;  // For a dialer, resolving and connecting too.
};

// Makes links of connections that have just been accepted. It holds those that are still shaking hands.
using LinkGreeter = std::function<void(std::unique_ptr<Stream>)>;
LinkGreeter link_greeter(EventLoop& loop, std::function<void(std::unique_ptr<Link>)> accepted,
                         LinkLimits limits = {}, Door door = {});

// Links that were handed to `accepted` live on without the listener.
Result<std::unique_ptr<Listener>> listen_links(EventLoop& loop, const std::string& address, uint16_t port,
                                               std::function<void(std::unique_ptr<Link>)> accepted,
                                               LinkLimits limits = {}, Door door = {});

std::unique_ptr<Dialer> make_dialer(EventLoop& loop, LinkLimits limits = {}, CurrentTlsClient tls = {});

}  // namespace berth::net
