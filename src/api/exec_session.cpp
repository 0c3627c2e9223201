#include "api/exec_session.hpp"

#include <optional>
#include <string>
#include <utility>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "model/exec_messages.hpp"
#include "protocol/websocket_frames.hpp"

namespace berth::api {
namespace {

namespace websocket = protocol::websocket;
using websocket::CloseCode;
using websocket::Opcode;

// Keeps proxies from closing a quiet session, and finds a caller that has left behind unread input.
constexpr Duration exec_heartbeat_interval = 5s;
constexpr size_t key_bytes = 16;

std::string_view header(const Request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

// A browser lets any page open a WebSocket to any address, and only says whose page it is.
bool is_from_foreign_page(const Request& request) {
  if (!request.headers.contains("origin")) return false;
  const std::string_view origin = header(request, "origin");
  const size_t scheme_end = origin.find("://");
  return scheme_end == std::string_view::npos ||
         !equal_ignoring_case(origin.substr(scheme_end + 3), header(request, "host"));
}

// Owned by the responder's on_abandoned callback, so it lasts exactly as long as the exchange.
class ExecSession : public std::enable_shared_from_this<ExecSession> {
 public:
  ExecSession(Executor& executor, ExecSetup setup, std::shared_ptr<Responder> responder)
      : executor_(executor), setup_(std::move(setup)), responder_(std::move(responder)) {}

  void begin() {
    await_heartbeat();
    if (!setup_.awaits_greeting) {
      if (const Status started = start(); !started) return fail(CloseCode::failure, started.error());
    }
    read();
  }

  void hang_up() { command_.reset(); }

 private:
  // Keeps the session alive during the call, which may end the exchange.
  template <class... Args>
  std::function<void(Args...)> callback(void (ExecSession::*method)(Args...)) {
    return [weak = weak_from_this(), method](Args... args) {
      if (const auto self = weak.lock()) (*self.*method)(std::forward<Args>(args)...);
    };
  }

  Status start() {
    auto command = setup_.start(
        {.output = callback(&ExecSession::on_output), .ended = callback(&ExecSession::on_ended)});
    if (!command) return command.error();
    command_ = *std::move(command);
    return {};
  }

  void read() {
    if (closing_) return;
    if (std::exchange(input_ends_, false)) command_->close_input();
    responder_->read(callback(&ExecSession::on_input));
  }

  // All the input in hand becomes one write, since callers send it in small messages.
  void on_input(std::string bytes) {
    decoder_.add(std::exchange(bytes, {}));
    while (!closing_) {
      Result<std::optional<websocket::Message>> message = decoder_.next();
      if (!message) {
        const bool too_large = message.error().kind == ErrorKind::too_large;
        return fail(too_large ? CloseCode::too_large : CloseCode::protocol_error, message.error());
      }
      if (!*message) break;
      if (const Status taken = take(std::move(**message)); !taken) fail(CloseCode::failure, taken.error());
    }
    if (closing_ || input_.empty()) return read();
    command_->write(std::exchange(input_, {}), callback(&ExecSession::read));
  }

  Status take(websocket::Message message) {
    if (message.opcode == Opcode::close) {
      close(websocket::closing(CloseCode::normal));
    } else if (message.opcode == Opcode::ping) {
      pong_ = websocket::encode({Opcode::pong, std::move(message.payload)});
      flush();
    } else if (message.opcode != Opcode::pong) {
      const Result<ExecInput> input = from_json<ExecInput>(message.payload);
      if (!input) return input.error().within("cannot read a message");
      return obey(*input);
    }
    return {};
  }

  Status obey(const ExecInput& input) {
    if (!command_) {
      if (input.version != 1) return invalid("with ws_handshake, the first message must have \"version\": 1");
      return start();
    }
    if (input.size) command_->resize(input.size->height, input.size->width);
    if (!input.in || input_closed_) return {};
    if (input.in->data) input_ += input.in->data->data;
    input_ends_ = input_closed_ = input.in->close;
    return {};
  }

  void on_output(drivers::CommandCallbacks::Stream stream, std::string piece, std::function<void()> more) {
    ExecOutput output;
    (stream == drivers::CommandCallbacks::Stream::out ? output.out : output.err) =
        ExecBytes{.data = Bytes{std::move(piece)}};
    more_output_ = std::move(more);
    queue(output);
    flush();
  }

  void on_ended(Result<int> exit_code) {
    if (!exit_code) return fail(CloseCode::failure, exit_code.error());
    queue({.out = ExecBytes{.close = true}});
    queue({.err = ExecBytes{.close = true}});
    queue({.exited = true, .result = ExecResult{*exit_code}});
    close(websocket::closing(CloseCode::normal));
  }

  void fail(CloseCode code, const Error& error) {
    queue({.error = error.message});
    close(websocket::closing(code, error.message));
  }

  void close(const websocket::Message& last) {
    closing_ = true;
    heartbeat_ = {};
    more_output_ = nullptr;
    hang_up();
    output_ += websocket::encode(last);
    flush();
  }

  void await_heartbeat() {
    heartbeat_ = executor_.after(exec_heartbeat_interval, [this] {
      await_heartbeat();
      if (writing_) return;
      queue({});
      flush();
    });
  }

  void queue(const ExecOutput& output) { output_ += websocket::encode({Opcode::text, to_json(output)}); }

  void flush() {
    if (std::exchange(writing_, true)) return;
    responder_->write(std::exchange(pong_, {}) + std::exchange(output_, {}),
                      callback(&ExecSession::on_written));
  }

  void on_written() {
    writing_ = false;
    const bool output_has_left = output_.empty();
    if (!output_has_left || !pong_.empty()) flush();
    if (closing_ && !writing_) return responder_->end();
    if (output_has_left && more_output_) std::exchange(more_output_, nullptr)();
  }

  Executor& executor_;
  ExecSetup setup_;
  std::shared_ptr<Responder> responder_;
  std::unique_ptr<drivers::CommandRun> command_;

  websocket::Decoder decoder_{websocket::Decoder::From::client};
  std::string input_;
  bool input_closed_ = false;
  bool input_ends_ = false;  // The command has yet to be told.

  std::string output_;
  std::string pong_;  // Only the latest ping needs an answer, which bounds memory.
  std::function<void()> more_output_;
  bool writing_ = false;
  bool closing_ = false;
  Subscription heartbeat_;
};

}  // namespace

Result<Response> accept_websocket(const Request& request) {
  if (is_from_foreign_page(request)) {
    return make_error(ErrorKind::forbidden, "a page from {} may not open a WebSocket to {}",
                      quote(header(request, "origin")), quote(header(request, "host")));
  }
  if (!equal_ignoring_case(header(request, "upgrade"), "websocket")) {
    return invalid("this route speaks WebSocket, and the request has no \"Upgrade: websocket\"");
  }
  if (header(request, "sec-websocket-version") != "13") return invalid("Sec-WebSocket-Version must be 13");
  const std::string_view key = header(request, "sec-websocket-key");
  if (base64_decode(key).value_or("").size() != key_bytes) {
    return invalid("Sec-WebSocket-Key must be {} bytes in Base64", key_bytes);
  }
  Response head{101, {{"Upgrade", "websocket"}, {"Sec-WebSocket-Accept", websocket::accept_key(key)}}, ""};
  // A browser hangs up unless a protocol that it offered is confirmed.
  if (header(request, "sec-websocket-protocol") == "berth") head.headers["Sec-WebSocket-Protocol"] = "berth";
  return head;
}

void serve_command(Executor& executor, ExecSetup setup, const std::shared_ptr<Responder>& responder) {
  const auto session = std::make_shared<ExecSession>(executor, std::move(setup), responder);
  responder->on_abandoned([session] { session->hang_up(); });
  session->begin();
}

}  // namespace berth::api
