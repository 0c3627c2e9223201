#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "net/event_loop.hpp"
#include "net/http_syntax.hpp"
#include "net/links.hpp"
#include "net/stream.hpp"

// The handshakes that turn a stream into a link. Ending the subscription first closes the stream.
namespace berth::net {

using LinkOpened = std::function<void(Result<std::unique_ptr<Link>>)>;

// Answers `request`, which has been read from the stream already.
Subscription accept_websocket(EventLoop& loop, std::unique_ptr<Stream> stream, const MessageHead& request,
                              const LinkLimits& limits, LinkOpened done);

Subscription request_websocket(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                               const std::string& path, const LinkLimits& limits, LinkOpened done);

}  // namespace berth::net
