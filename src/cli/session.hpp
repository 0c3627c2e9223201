#pragma once

#include <functional>
#include <string>

#include "base/time.hpp"
#include "cli/api.hpp"
#include "cli/command.hpp"
#include "cli/layout.hpp"
#include "cli/output.hpp"
#include "net/tls.hpp"

namespace berth::cli {

// How long the agent may stay silent: ordinarily, and while it restarts a task or follows a file.
inline constexpr Duration usual_patience = 1min;
inline constexpr Duration long_patience = 1h;

// Makes a transport. Nothing is connected, and no error shows, before its first request.
using Dial = std::function<Transport(const std::string& address, Duration patience)>;

// What a command that talks to an agent works with.
class Session {
 public:
  // Without `dial`, it speaks HTTP or HTTPS.
  Session(const Arguments& arguments, Console& console, Dial dial = {});

  const Arguments& arguments() const { return arguments_; }
  // "" if there are fewer.
  std::string operand(size_t position) const;

  Console& console() { return console_; }
  Output& output() { return output_; }
  View view() const;

  std::string address() const;
  // Nothing unless the address is https://.
  Result<std::optional<net::TlsOptions>> tls() const;
  const Api& api() const { return api_; }
  Api new_connection(Duration patience) const;

 private:
  std::string option(std::string_view flag, std::string_view variable) const;

  const Arguments& arguments_;
  Console& console_;
  Output output_;
  Dial dial_;
  Api api_;
};

// Has `output` print JSON through a Go template. Fails if that does not parse.
Status use_template(Output& output, const std::string& text);

using SessionAction = Result<int> (*)(Session&);

// Gives the command the general options, and an action that calls `handler`.
Command with_session(SessionAction handler, Command command);

// Flags that many commands have.
inline constexpr Flag verbose_flag{"verbose", "", "Show whole IDs, exact times and more detail."};
inline constexpr Flag json_flag{"json", "", "Print the agent's answer as JSON."};
// with_session() turns this into -json, and has the template shape what the command prints.
inline constexpr Flag template_flag{"t", "template", "Print what this Go template makes of the JSON."};
inline constexpr Flag detach_flag{"detach", "",
                                  "Print the evaluation's ID and return, without following it."};
inline constexpr Flag eval_priority_flag{
    "eval-priority", "number", "The priority of the evaluation, if it should differ from the job's."};
inline constexpr Flag no_shutdown_delay_flag{"no-shutdown-delay", "",
                                             "Stop tasks at once, without waiting for their shutdown_delay."};
inline constexpr Flag ui_flag{.name = "ui", .refusal = "run \"berth ui ID\" to open a page"};
inline constexpr Flag stats_flag{"stats", "", "Show resource usage in detail."};

}  // namespace berth::cli
