#pragma once

#include <functional>
#include <string>

#include "client/surroundings.hpp"

namespace berth::client {

// For a streamed body, one piece at a time: the next comes only after `more` is called.
using PieceTaker = std::function<void(std::string piece, std::function<void()> more)>;

// Sends a request to the server's API. `done` runs once, later, unless the subscription ends first. Any
// status is a Response; an Error means that the answer broke off or that nothing came for 30 seconds.
Subscription call_server(Executor& executor, const Handler& server, Request request,
                         std::function<void(Result<Response>)> done, PieceTaker take = nullptr);

// Likewise, a GET of `target`.
Subscription ask_server(const Surroundings& surroundings, std::string target,
                        std::function<void(Result<Response>)> done, PieceTaker take = nullptr);

}  // namespace berth::client
