#include "csi_grpc/connection.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <optional>
#include <string_view>
#include <utility>

#include <fcntl.h>
#include <grpc/support/alloc.h>
#include <poll.h>

#include "csi_grpc/core.hpp"
#include "csi_grpc/messages.hpp"
#include "csi_grpc/plugin_text.hpp"
#include "runtime/descriptor.hpp"
#include "shim/connect.hpp"

// Each call has a connection of its own, which is dialled here and handed to gRPC. Such a channel has no
// resolver, proxy, back-off or retry, and what happens to the connection says how far the call got.
namespace berth::csi_grpc {
namespace {

using csi::Code;
using csi::Failure;
using csi::Reach;

constexpr int max_reply_bytes = 64 << 20;
constexpr int max_status_bytes = 1 << 20;
constexpr Duration backlog_pause = 10ms;

// gRPC rounds deadlines to milliseconds.
constexpr Duration clock_slack = 2ms;

Channel channel_on(Descriptor socket) {
  // Some servers refuse a path as the authority.
  return open_channel(std::move(socket), {setting(GRPC_ARG_DEFAULT_AUTHORITY, "localhost"),
                                          setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, max_reply_bytes),
                                          setting(GRPC_ARG_MAX_METADATA_SIZE, max_status_bytes)});
}

// One call, and the places where gRPC puts its outcome.
struct Exchange {
  Exchange(csi::Call call, Instant deadline, csi::Plugin::Done done)
      : call(std::move(call)), deadline(deadline), done(std::move(done)) {}
  Exchange(const Exchange&) = delete;
  ~Exchange() {
    grpc_metadata_array_destroy(&headers);
    grpc_metadata_array_destroy(&trailers);
    grpc_byte_buffer_destroy(reply);
    grpc_slice_unref(message);
    gpr_free(const_cast<char*>(diagnosis));
  }

  csi::Call call;
  Instant deadline;
  csi::Plugin::Done done;
  Subscription pause;

  Channel channel;
  CallHandle handle;
  shim::Descriptor socket;  // The channel has a copy.
  Buffer request;
  grpc_metadata_array headers{};
  grpc_metadata_array trailers{};
  grpc_byte_buffer* reply = nullptr;
  grpc_status_code status = GRPC_STATUS_UNKNOWN;
  grpc_slice message = grpc_empty_slice();
  const char* diagnosis = nullptr;
};

bool is_closed(const shim::Descriptor& socket) {
  pollfd state{.fd = socket.get(), .events = POLLRDHUP};
  return poll(&state, 1, 0) != 0;
}

// gRPC makes up a status for a stream that breaks, and passes it off as the peer's. Where the two cannot be
// told apart, the status counts as made up: that costs a repeated call, and the other mistake a volume.
bool is_from_plugin(const Exchange& exchange) {
  constexpr std::array made_up_codes = {GRPC_STATUS_CANCELLED,          GRPC_STATUS_UNKNOWN,
                                        GRPC_STATUS_DEADLINE_EXCEEDED,  GRPC_STATUS_PERMISSION_DENIED,
                                        GRPC_STATUS_RESOURCE_EXHAUSTED, GRPC_STATUS_INTERNAL,
                                        GRPC_STATUS_UNAVAILABLE};
  constexpr std::array<std::string_view, 5> made_up_messages = {
      "Received RST_STREAM", "Stream removed", "GOAWAY received", "received initial metadata size",
      "received trailing metadata size"};

  const std::string_view diagnosis = exchange.diagnosis == nullptr ? "" : exchange.diagnosis;
  if (diagnosis.find("Error received from peer") == std::string_view::npos) return false;
  if (std::ranges::count(made_up_codes, exchange.status) == 0) return true;
  const std::string_view message = view_of(exchange.message);
  return !is_closed(exchange.socket) && std::ranges::none_of(made_up_messages, [&](std::string_view start) {
    return message.starts_with(start);
  });
}

csi::Outcome<csi::Reply> reply_of(const Exchange& exchange) {
  if (exchange.reply == nullptr) return Failure{Code::internal, "the plugin sent no reply with its status"};
  std::optional<csi::Reply> reply = decode_reply(exchange.call, bytes_of(*exchange.reply));
  if (!reply) return Failure{Code::internal, "the plugin's reply cannot be decoded"};
  if (auto* validation = std::get_if<csi::Validation>(&*reply)) {
    validation->message = presentable(validation->message, exchange.call);
  }
  return std::move(*reply);
}

csi::Outcome<csi::Reply> outcome_of(const Exchange& exchange, Instant now) {
  if (exchange.status == GRPC_STATUS_OK) return reply_of(exchange);
  // The plugin's own gRPC library also ends a call at its deadline, while the plugin works on.
  if (now + clock_slack >= exchange.deadline) {
    return Failure{Code::deadline_exceeded, "its deadline passed", Reach::unanswered};
  }
  const bool is_known = exchange.status > GRPC_STATUS_OK && exchange.status <= GRPC_STATUS_UNAUTHENTICATED;
  return Failure{.code = is_known ? static_cast<Code>(exchange.status) : Code::unknown,
                 .message = presentable(view_of(exchange.message), exchange.call),
                 .reach = is_from_plugin(exchange) ? Reach::answered : Reach::unanswered};
}

std::string why_unreachable(int error) {
  if (error == ENOENT) return "the plugin's socket does not exist";
  if (error == ECONNREFUSED) return "nothing listens on the plugin's socket";
  if (error == EAGAIN) return "the plugin accepts no connections";
  return "cannot connect to the plugin's socket: " + errno_text(error);
}

class Connection final : public csi::Plugin {
 public:
  Connection(Executor& executor, std::string socket_path)
      : executor_(executor), socket_path_(std::move(socket_path)) {}

  ~Connection() override {
    for (const Exchange& exchange : exchanges_) {
      if (exchange.handle) grpc_call_cancel(exchange.handle.get(), nullptr);
    }
    completions_.reset();
  }

  void call(csi::Call call, Duration deadline, Done done) override {
    exchanges_.emplace_front(std::move(call), saturating_add(executor_.now(), deadline), std::move(done));
    dial(exchanges_.begin());
  }

 private:
  using Position = std::list<Exchange>::iterator;

  void dial(Position exchange) {
    // The plugin can write where its socket is, so a link there is not followed.
    exchange->socket = shim::connect_to(socket_path_, O_NOFOLLOW);
    if (exchange->socket) {
      Descriptor copy(fcntl(exchange->socket.get(), F_DUPFD_CLOEXEC, 0));
      if (copy) return send(exchange, std::move(copy));
    }

    const int error = errno;
    if (error == EAGAIN && executor_.now() + backlog_pause < exchange->deadline) {
      exchange->pause = executor_.after(backlog_pause, [this, exchange] { dial(exchange); });
      return;
    }
    exchange->pause = executor_.after(0s, [this, exchange, error] {
      finish(exchange, Failure{Code::unavailable, why_unreachable(error), Reach::not_sent});
    });
  }

  void send(Position exchange, Descriptor socket) {
    if (!completions_) completions_.emplace(executor_);
    exchange->channel = channel_on(std::move(socket));
    const grpc_slice method = grpc_slice_from_copied_string(method_of(exchange->call).c_str());
    const gpr_timespec left =
        gpr_time_from_nanos((exchange->deadline - executor_.now()).count(), GPR_TIMESPAN);
    exchange->handle.reset(grpc_channel_create_call(exchange->channel.get(), nullptr, 0,
                                                    completions_->queue(), method, nullptr, left, nullptr));
    grpc_slice_unref(method);
    exchange->request = buffer_of(encode_request(exchange->call));

    const std::array<grpc_op, 6> operations = {{
        {.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
        {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {exchange->request.get()}}},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data = {.recv_initial_metadata = {&exchange->headers}}},
        {.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&exchange->reply}}},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data = {.recv_status_on_client = {&exchange->trailers, &exchange->status, &exchange->message,
                                            &exchange->diagnosis}}},
    }};
    completions_->start(*exchange->handle, operations,
                        [this, exchange](bool) { finish(exchange, outcome_of(*exchange, executor_.now())); });
  }

  void finish(Position exchange, csi::Outcome<csi::Reply> outcome) {
    const Done done = std::move(exchange->done);
    exchanges_.erase(exchange);
    done(std::move(outcome));
  }

  Executor& executor_;
  std::string socket_path_;
  std::list<Exchange> exchanges_;
  std::optional<Completions> completions_;
};

}  // namespace

std::unique_ptr<csi::Plugin> connect(Executor& executor, std::string socket_path) {
  return std::make_unique<Connection>(executor, std::move(socket_path));
}

}  // namespace berth::csi_grpc
