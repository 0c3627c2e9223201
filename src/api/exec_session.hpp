#pragma once

#include <functional>
#include <memory>

#include "drivers/command.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// The 101 that answers a WebSocket handshake, or why the request is refused.
Result<Response> accept_websocket(const Request& request);

struct ExecSetup {
  std::function<Result<std::unique_ptr<drivers::CommandRun>>(drivers::CommandCallbacks)> start;
  bool awaits_greeting = false;  // The command starts only after the caller's first message.
};

// Joins a command to the WebSocket on an exchange that has begun. Each direction moves only as fast as
// its reader. If the caller goes away, the command is hung up on.
void serve_command(Executor& executor, ExecSetup setup, const std::shared_ptr<Responder>& responder);

}  // namespace berth::api
