#include "api/exec_routes.hpp"

#include <algorithm>
#include <utility>

#include "api/exec_session.hpp"
#include "base/log.hpp"
#include "model/exec_messages.hpp"

namespace berth::api {
namespace {

using Words = std::vector<std::string>;

Result<Words> words_of_action(const Task& task, const std::string& name) {
  Words known;
  for (const TaskAction& action : task.actions) {
    known.push_back(action.name);
    if (action.name != name) continue;
    Words words = {action.command};
    words.insert(words.end(), action.args.begin(), action.args.end());
    return words;
  }
  return not_found("the task {} has no action {}; it has {}", quote(task.name), quote(name),
                   known.empty() ? "none" : join(known, ", "));
}

Result<Words> words_of_command(const std::string& json) {
  Result<Words> words = from_json<Words>(json);
  if (!words || words->empty() || words->front().empty()) {
    return invalid("the parameter command must be a JSON list of a program and its arguments");
  }
  return words;
}

// Berth's own parameters, which spare a program from starting in a terminal of no size.
Result<ExecTerminalSize> first_size(const Call& call) {
  const Result<int64_t> height = call.integer("tty_height");
  const Result<int64_t> width = call.integer("tty_width");
  if (!height || !width) return height ? width.error() : height.error();
  if (!std::in_range<uint16_t>(*height) || !std::in_range<uint16_t>(*width)) {
    return invalid("tty_height and tty_width must be from 0 to {}", UINT16_MAX);
  }
  return ExecTerminalSize{static_cast<uint16_t>(*height), static_cast<uint16_t>(*width)};
}

Result<drivers::Command> command_of(const client::Client& client, const Call& call) {
  const std::string task = call.text("task");
  if (task.empty()) return invalid("the parameter task is needed");
  if (const auto run = client.run_of(call.id(), task); !run) return run.error();
  const Result<bool> terminal = call.flag("tty");
  if (!terminal) return terminal.error();

  const Ref<Allocation> alloc = client.find(call.id())->allocation;
  const std::string action = call.text("action");
  Result<Words> words = action.empty() ? words_of_command(call.text("command"))
                                       : words_of_action(*find_task(group_of(*alloc), task), action);
  if (!words) return words.error();
  if (std::ranges::any_of(*words, [](const std::string& word) { return word.find('\0') != word.npos; })) {
    return invalid("a command cannot contain a NUL character");
  }
  return drivers::Command{.args = *std::move(words), .terminal = *terminal};
}

Status exec(const client::Client& client, Executor& executor, const Call& call) {
  Result<Response> upgrade = accept_websocket(call.request());
  if (!upgrade) return upgrade.error();
  const Result<drivers::Command> command = command_of(client, call);
  if (!command) return command.error();
  const Result<ExecTerminalSize> size = first_size(call);
  if (!size) return size.error();
  const Result<bool> awaits_greeting = call.flag("ws_handshake");
  if (!awaits_greeting) return awaits_greeting.error();

  const auto start =
      [&client, id = call.id(), task = call.text("task"), command = *command,
       size = *size](drivers::CommandCallbacks callbacks) -> Result<std::unique_ptr<drivers::CommandRun>> {
    const Result<drivers::Run*> run = client.run_of(id, task);
    if (!run) return run.error();
    // Not the arguments, which may hold secrets.
    log::info("client: running {} in task {} of allocation {}", quote(command.args.front()), quote(task),
              short_id(id));
    std::unique_ptr<drivers::CommandRun> running = (*run)->exec(command, std::move(callbacks));
    if (command.terminal && size.height > 0 && size.width > 0) running->resize(size.height, size.width);
    return running;
  };
  call.responder()->begin(*std::move(upgrade));
  serve_command(executor, {.start = start, .awaits_greeting = *awaits_greeting}, call.responder());
  return {};
}

}  // namespace

Routes exec_routes(const client::Client& client, Executor& executor, bool allowed) {
  const auto handle = [&client, &executor, allowed](const Call& call) {
    if (!allowed) {
      return call.fail(make_error(ErrorKind::forbidden,
                                  "node {} runs no commands: it has disable_remote_exec",
                                  quote(client.node().name)));
    }
    if (const Status begun = exec(client, executor, call); !begun) call.fail(begun.error());
  };
  return {{Verb::get, "/v1/client/allocation/{id}/exec", "alloc-exec", handle}};
}

}  // namespace berth::api
