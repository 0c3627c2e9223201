#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/time.hpp"
#include "net/event_loop.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

// What a listener can put before its protocol.
namespace berth::net {

struct TlsDoor {
  std::string port_name;  // For the log: "HTTP".
  // Asked for each connection, so that certificates can be replaced.
  std::function<std::shared_ptr<const TlsServer>()> server;
  bool admits_plain = false;
  std::string plain_refusal;  // Otherwise, the text of the HTTP error for a caller without TLS.
  Duration handshake_time = 5s;
};

// The streams that it gives are usable at once: reads and writes wait for the handshake, and fail with it.
// So a listener's limits count connections that are still shaking hands.
Door tls_door(EventLoop& loop, TlsDoor rules);

// Closes connections beyond `limit` from one IP address. The others go on to `next`, which may be null.
Door limiting_door(size_t limit, std::string port_name, EventLoop& loop, Door next);

}  // namespace berth::net
