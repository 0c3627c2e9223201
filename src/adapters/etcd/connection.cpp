#include "etcd/connection.hpp"

#include <array>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "csi_grpc/core.hpp"
#include "net/relay.hpp"
#include "net/tcp.hpp"
#include "shim/connect.hpp"

namespace berth::etcd {
namespace {

using csi_grpc::Channel;
using csi_grpc::setting;

constexpr Duration connect_time = 1500ms;

std::string name_of(const Endpoint& endpoint) {
  return endpoint.socket_path.empty() ? "etcd at " + to_string(endpoint.server) : "etcd";
}

Channel channel_on(Descriptor socket, const Endpoint& endpoint) {
  const std::string authority = endpoint.socket_path.empty() ? to_string(endpoint.server) : "localhost";
  // Pings would make etcd close the connection, so the window is wide from the start.
  return csi_grpc::open_channel(std::move(socket),
                                {setting(GRPC_ARG_DEFAULT_AUTHORITY, authority.c_str()),
                                 setting(GRPC_ARG_HTTP2_SCHEME, endpoint.tls ? "https" : "http"),
                                 setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1),
                                 setting(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20)});
}

// Any other code may come from the way to etcd, or from a proposal that is still under way.
bool is_refusal(grpc_status_code code, std::string_view message) {
  constexpr std::array refusals = {GRPC_STATUS_INVALID_ARGUMENT,    GRPC_STATUS_NOT_FOUND,
                                   GRPC_STATUS_PERMISSION_DENIED,   GRPC_STATUS_RESOURCE_EXHAUSTED,
                                   GRPC_STATUS_FAILED_PRECONDITION, GRPC_STATUS_UNIMPLEMENTED,
                                   GRPC_STATUS_UNAUTHENTICATED};
  return std::ranges::count(refusals, code) > 0 && !message.ends_with("not supported for learner");
}

// One call, and the places where gRPC puts its outcome. It lives until gRPC has done so.
struct Exchange {
  Exchange(Connection::Call call, Instant deadline) : call(std::move(call)), deadline(deadline) {}
  Exchange(const Exchange&) = delete;
  ~Exchange() {
    grpc_metadata_array_destroy(&headers);
    grpc_metadata_array_destroy(&trailers);
    grpc_byte_buffer_destroy(reply);
    grpc_slice_unref(message);
  }

  std::string take_reply() {
    const csi_grpc::Buffer taken(std::exchange(reply, nullptr));
    return taken ? csi_grpc::bytes_of(*taken) : "";
  }

  // Its callbacks may be running, so they are moved out before they go.
  Connection::Call close() {
    is_over = true;
    if (handle) grpc_call_cancel(handle.get(), nullptr);
    return std::exchange(call, {});
  }

  Connection::Call call;
  Instant deadline;
  bool is_over = false;
  uint64_t connection = 0;
  csi_grpc::CallHandle handle;
  csi_grpc::Buffer request;
  grpc_metadata_array headers{};
  grpc_metadata_array trailers{};
  grpc_byte_buffer* reply = nullptr;
  grpc_status_code status = GRPC_STATUS_UNKNOWN;
  grpc_slice message = grpc_empty_slice();
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(net::EventLoop& loop, std::vector<Endpoint> endpoints)
      : loop_(loop), endpoints_(std::move(endpoints)), completions_(loop) {}

  Subscription start(Call call) override {
    const Instant deadline = saturating_add(loop_.now(), call.patience);
    const auto exchange = std::make_shared<Exchange>(std::move(call), deadline);
    if (channel_ && is_closed()) hang_up();
    if (channel_) {
      send(exchange);
    } else {
      waiting_.push_back(exchange);
      if (waiting_.size() == 1) dial();
    }
    return Subscription([exchange] {
      if (!exchange->is_over) exchange->close();
    });
  }

 private:
  using Shared = std::shared_ptr<Exchange>;

  const Endpoint& endpoint() const { return endpoints_[connection_ % endpoints_.size()]; }

  bool is_closed() const {
    pollfd state{.fd = socket_.get(), .events = POLLRDHUP};
    return poll(&state, 1, 0) != 0;
  }

  // The calls that are still on it fail.
  void hang_up() {
    if (socket_) shutdown(socket_.get(), SHUT_RDWR);
    socket_ = {};
    channel_.reset();
    step_ = {};
    ++connection_;
  }

  void dial() {
    if (!endpoint().socket_path.empty()) {
      step_ = loop_.after(0s, [this] {
        const shim::Descriptor connected = shim::connect_to(endpoint().socket_path);
        Descriptor socket(connected ? fcntl(connected.get(), F_DUPFD_CLOEXEC, 0) : -1);
        socket ? open(std::move(socket)) : fail_waiting(failure("{}", errno_text()));
      });
      return;
    }
    patience_ = loop_.after(connect_time, [this] { fail_waiting(failure("no answer")); });
    step_ = net::connect_tcp(loop_, endpoint().server, [this](Result<std::unique_ptr<net::Stream>> stream) {
      if (!stream || !endpoint().tls) return lend(std::move(stream));
      const auto tls = endpoint().tls();
      if (!tls) return fail_waiting(tls.error());
      step_ = (*tls)->secure(loop_, *std::move(stream), endpoint().server.host,
                             std::bind_front(&GrpcConnection::lend, this));
    });
  }

  // gRPC is linked without TLS, so it gets a socket pair that leads to Berth's own connection.
  void lend(Result<std::unique_ptr<net::Stream>> stream) {
    Result<net::LentStream> lent = stream ? net::lend_stream(loop_, *std::move(stream)) : stream.error();
    if (!lent) return fail_waiting(lent.error());
    step_ = std::move(lent->passage);
    open(std::move(lent->socket));
  }

  void open(Descriptor socket) {
    patience_ = {};
    Descriptor copy(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy) return fail_waiting(failure("{}", errno_text()));
    socket_ = std::move(socket);
    channel_ = channel_on(std::move(copy), endpoint());
    for (const Shared& exchange : std::exchange(waiting_, {})) {
      if (!exchange->is_over) send(exchange);
    }
  }

  void fail_waiting(const Error& why) {
    const Error error =
        make_error(ErrorKind::unavailable, "cannot connect to {}: {}", name_of(endpoint()), why.message);
    patience_ = {};
    hang_up();
    for (const Shared& exchange : std::exchange(waiting_, {})) {
      if (!exchange->is_over) exchange->close().ended(error);
    }
  }

  void send(const Shared& exchange) {
    const grpc_slice method =
        grpc_slice_from_copied_string(("/etcdserverpb." + exchange->call.method).c_str());
    const gpr_timespec left =
        exchange->deadline == Instant::max()
            ? gpr_inf_future(GPR_CLOCK_MONOTONIC)
            : gpr_time_from_nanos((exchange->deadline - loop_.now()).count(), GPR_TIMESPAN);
    exchange->handle.reset(grpc_channel_create_call(channel_.get(), nullptr, 0, completions_.queue(), method,
                                                    nullptr, left, nullptr));
    grpc_slice_unref(method);
    exchange->connection = connection_;
    exchange->request = csi_grpc::buffer_of(std::exchange(exchange->call.request, {}));

    const std::array<grpc_op, 6> operations = {{
        {.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
        {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {exchange->request.get()}}},
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data = {.recv_initial_metadata = {&exchange->headers}}},
        receive_reply(*exchange),
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        receive_status(*exchange),
    }};
    if (exchange->call.streamed) {
      constexpr size_t up_to_first_reply = 4;
      return completions_.start(*exchange->handle, std::span(operations).first(up_to_first_reply),
                                [this, exchange](bool) { stream(exchange); });
    }
    completions_.start(*exchange->handle, operations, [this, exchange](bool) { finish(exchange); });
  }

  static grpc_op receive_reply(Exchange& exchange) {
    return {.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&exchange.reply}}};
  }

  static grpc_op receive_status(Exchange& exchange) {
    return {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
            .data = {
                .recv_status_on_client = {&exchange.trailers, &exchange.status, &exchange.message, nullptr}}};
  }

  void stream(const Shared& exchange) {
    if (exchange->is_over) return;
    if (exchange->reply == nullptr) {
      return completions_.start(*exchange->handle, std::array{receive_status(*exchange)},
                                [this, exchange](bool) { finish(exchange); });
    }
    const auto streamed = exchange->call.streamed;
    streamed(exchange->take_reply());
    if (exchange->is_over) return;
    completions_.start(*exchange->handle, std::array{receive_reply(*exchange)},
                       [this, exchange](bool) { stream(exchange); });
  }

  void finish(const Shared& exchange) {
    if (exchange->is_over) return;
    exchange->is_over = true;
    const Call call = std::exchange(exchange->call, {});
    if (exchange->status == GRPC_STATUS_OK) return call.ended(exchange->take_reply());

    std::string_view message = csi_grpc::view_of(exchange->message);
    if (exchange->status == GRPC_STATUS_DEADLINE_EXCEEDED) message = "no answer in time";
    const bool is_refused = is_refusal(exchange->status, message);
    const Error error = make_error(is_refused ? ErrorKind::internal : ErrorKind::unavailable, "{}: {}",
                                   name_of(endpoints_[exchange->connection % endpoints_.size()]),
                                   replace_all(message, "etcdserver: ", ""));
    // A connection over a network may be dead without being closed.
    const bool was_answered = is_refused || exchange->status == GRPC_STATUS_OUT_OF_RANGE;
    if (!was_answered && channel_ && exchange->connection == connection_ && endpoint().socket_path.empty())
      hang_up();
    call.ended(error);
  }

  net::EventLoop& loop_;
  std::vector<Endpoint> endpoints_;
  csi_grpc::Completions completions_;
  uint64_t connection_ = 0;  // How many there have been.
  Descriptor socket_;        // The channel has a copy.
  Channel channel_;
  std::vector<Shared> waiting_;
  Subscription step_;
  Subscription patience_;
};

}  // namespace

std::unique_ptr<Connection> make_connection(net::EventLoop& loop, std::vector<Endpoint> endpoints) {
  return std::make_unique<GrpcConnection>(loop, std::move(endpoints));
}

}  // namespace berth::etcd
