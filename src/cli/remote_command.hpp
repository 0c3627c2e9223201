#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "cli/console.hpp"
#include "model/exec_messages.hpp"
#include "net/tls.hpp"
#include "runtime/exchange.hpp"

namespace berth::cli {

struct RemoteCommand {
  std::string address;
  std::optional<net::TlsOptions> tls;
  Request request;  // Without the WebSocket's headers.
  bool sends_input = true;
  bool terminal = false;       // Standard input is one, and the command gets one.
  std::optional<char> escape;  // Only with a terminal.
};

// Nothing unless standard input is a terminal.
std::optional<ExecTerminalSize> input_terminal();
bool output_is_terminal();

// Joins the process's standard input and the console to a command in a task. Gives its exit code.
Result<int> attach(const RemoteCommand& command, Console& console);

}  // namespace berth::cli
