#include "cli/remote_command.hpp"

#include <cerrno>
#include <csignal>
#include <memory>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/base64.hpp"
#include "cli/api.hpp"
#include "cli/escape.hpp"
#include "net/async_http.hpp"
#include "net/system_random.hpp"
#include "protocol/websocket_frames.hpp"
#include "runtime/descriptor.hpp"

namespace berth::cli {
namespace {

namespace websocket = protocol::websocket;
using websocket::Opcode;

constexpr size_t input_bytes = size_t{32} << 10;
constexpr Duration heartbeat_interval = 10s;
// The node sends a heartbeat every few seconds.
constexpr net::CallLimits limits{.head_time = 1min, .silence_time = 2min};

int exit_code_for(int signal) {
  return 128 + signal;
}

// Passes every key on as it is typed, until the subscription ends.
Subscription make_terminal_raw() {
  termios before{};
  if (tcgetattr(STDIN_FILENO, &before) != 0) return {};
  termios raw = before;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  return Subscription([before] { tcsetattr(STDIN_FILENO, TCSADRAIN, &before); });
}

class Attachment {
 public:
  Attachment(const RemoteCommand& command, Console& console, bool has_input)
      : command_(command), console_(console), has_input_(has_input), escape_(command.escape) {}

  Result<int> run() {
    const auto client = net::AsyncHttpClient::create(loop_, command_.address, command_.tls);
    if (!client) return client.error();
    Request request = command_.request;
    request.headers.insert(
        {{"upgrade", "websocket"}, {"sec-websocket-version", "13"}, {"sec-websocket-key", key_}});
    call_ = client->open(std::move(request), limits,
                         {.began = std::bind_front(&Attachment::on_began, this),
                          .piece = std::bind_front(&Attachment::on_piece, this),
                          .ended = std::bind_front(&Attachment::on_ended, this)},
                         net::HttpSends::bytes);
    loop_.run();
    return *outcome_;
  }

 private:
  void on_began(const Response& head) {
    const auto accept = head.headers.find("sec-websocket-accept");
    if (head.status != 101 || accept == head.headers.end() || accept->second != websocket::accept_key(key_)) {
      return finish(failure("the agent's address did not open a WebSocket; a proxy may be in the way"));
    }
    began_ = true;
    if (command_.terminal) take_over_terminal();
    await_heartbeat();
    has_input_ ? flush() : send({.in = ExecBytes{.close = true}});
  }

  void take_over_terminal() {
    // Caught, so that the terminal is put back.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      held_.push_back(loop_.on_signal(signal, [this, signal] { finish(exit_code_for(signal)); }));
    }
    held_.push_back(loop_.on_signal(SIGWINCH, [this] { send({.size = input_terminal()}); }));
    held_.push_back(make_terminal_raw());
    send({.size = input_terminal()});
  }

  void on_piece(const std::string& bytes, const std::function<void()>& more) {
    decoder_.add(bytes);
    while (!outcome_) {
      Result<std::optional<websocket::Message>> message = decoder_.next();
      if (!message) return finish(message.error());
      if (!*message) return more();
      take(std::move(**message));
    }
  }

  void take(websocket::Message message) {
    if (message.opcode == Opcode::pong) return;
    if (message.opcode == Opcode::ping) return send_frame({Opcode::pong, std::move(message.payload)});
    if (message.opcode == Opcode::close) {
      const std::string_view reason = websocket::reason_of(message);
      return finish(failure("{}", reason.empty() ? "the session ended without an exit code" : reason));
    }
    const Result<ExecOutput> output = decode<ExecOutput>(message.payload);
    if (!output) return finish(output.error());
    print(Stream::out, output->out);
    print(Stream::err, output->err);
    if (!output->error.empty()) finish(failure("{}", output->error));
    if (output->exited && output->result) finish(output->result->exit_code);
  }

  void print(Stream stream, const std::optional<ExecBytes>& bytes) {
    if (bytes && bytes->data && !console_.write(stream, bytes->data->data)) finish(exit_code_for(SIGPIPE));
  }

  void on_ended(const Result<Response>& response) {
    if (!began_) return finish(response ? refusal(*response) : response.error());
    finish(failure("the connection to the task was lost before the command ended{}",
                   response ? "" : ": " + response.error().message));
  }

  void read_input() {
    std::string bytes(input_bytes, '\0');
    const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return flush();
    if (count < 0) return finish(failure("cannot read standard input: {}", errno_text()));
    has_input_ = count > 0;
    if (!has_input_) return send({.in = ExecBytes{.close = true}});

    bytes.resize(static_cast<size_t>(count));
    if (command_.escape) bytes = escape_.filter(bytes);
    if (escape_.wants_to_leave()) return finish(failure("the session was closed with the escape character"));
    bytes.empty() ? flush() : send({.in = ExecBytes{.data = Bytes{std::move(bytes)}}});
  }

  void await_heartbeat() {
    heartbeat_ = loop_.after(heartbeat_interval, [this] {
      await_heartbeat();
      if (!writing_) send({});
    });
  }

  void send(const ExecInput& input) { send_frame({Opcode::text, to_json(input)}); }

  void send_frame(const websocket::Message& message) {
    unsent_ += websocket::encode(message, static_cast<uint32_t>(random_.next()));
    flush();
  }

  // Input is read only while little of it waits to be sent.
  void flush() {
    if (outcome_) return;
    if (!unsent_.empty() && !std::exchange(writing_, true)) {
      call_->write(std::exchange(unsent_, {}), [this] {
        writing_ = false;
        flush();
      });
    }
    input_ = has_input_ && unsent_.size() < input_bytes ? loop_.when_readable(
                                                              STDIN_FILENO, [this] { read_input(); })
                                                        : Subscription();
  }

  void finish(Result<int> outcome) {
    if (!outcome_) outcome_.emplace(std::move(outcome));
    input_ = {};
    loop_.stop();
  }

  const RemoteCommand& command_;
  Console& console_;
  bool has_input_;
  EscapeFilter escape_;
  net::EventLoop loop_;
  net::SystemRandom random_;
  std::string key_ = base64_encode(fmt::format("{:016x}", random_.next()));
  std::unique_ptr<net::HttpCall> call_;
  websocket::Decoder decoder_{websocket::Decoder::From::server};
  std::string unsent_;
  bool began_ = false;
  bool writing_ = false;
  std::optional<Result<int>> outcome_;
  Subscription input_;
  Subscription heartbeat_;
  std::vector<Subscription> held_;
};

}  // namespace

std::optional<ExecTerminalSize> input_terminal() {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return ExecTerminalSize{size.ws_row, size.ws_col};
}

bool output_is_terminal() {
  return ::isatty(STDOUT_FILENO) != 0;
}

Result<int> attach(const RemoteCommand& command, Console& console) {
  // If standard input was closed, its number may have gone to one of our own sockets.
  const int flags = ::fcntl(STDIN_FILENO, F_GETFD);
  return Attachment(command, console, command.sends_input && flags >= 0 && (flags & FD_CLOEXEC) == 0).run();
}

}  // namespace berth::cli
