#pragma once

#include <memory>
#include <string>

#include "base/result.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"
#include "net/tls.hpp"
#include "runtime/descriptor.hpp"

namespace berth::net {

// Listens on a Unix socket, and passes each connection's bytes to and from `server`, inside TLS if there
// is `tls`. When either side closes, both are closed.
Result<std::unique_ptr<Listener>> open_relay(EventLoop& loop, const std::string& path, HostPort server,
                                             std::shared_ptr<const TlsClient> tls);

// Passes bytes both ways until either side closes, or both have been silent for `most_silence`. Then it
// closes both and runs `ended`.
Subscription join_streams(EventLoop& loop, std::unique_ptr<Stream> near, std::unique_ptr<Stream> far,
                          Duration most_silence, std::function<void()> ended);

struct LentStream {
  Descriptor socket;
  Subscription passage;  // Ending it closes the stream.
};

// The same for one stream that is open, and a library that wants a socket of its own.
Result<LentStream> lend_stream(EventLoop& loop, std::unique_ptr<Stream> stream);

}  // namespace berth::net
