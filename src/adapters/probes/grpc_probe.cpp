#include "probes/grpc_probe.hpp"

#include <array>
#include <string_view>

#include "csi_grpc/core.hpp"
#include "net/relay.hpp"

// Berth links gRPC without TLS. So the connection is made here, and gRPC is handed one end of a socket
// pair that leads to it.
namespace berth::probes {
namespace {

using client::CheckOutcome;
using csi_grpc::Buffer;
using csi_grpc::CallHandle;
using csi_grpc::Channel;
using csi_grpc::setting;

constexpr int max_reply_bytes = 4 << 10;

// Both messages have one field, numbered 1: the service's name, and its status.
constexpr char text_field_tag = 0x0a;
constexpr char number_field_tag = 0x08;
constexpr auto serving_statuses =
    std::to_array<std::string_view>({"UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"});

std::string encode_request(const std::string& service) {
  constexpr size_t more_follows = 0x80;
  std::string bytes(1, text_field_tag);
  size_t length = service.size();
  for (; length >= more_follows; length /= more_follows) {
    bytes += static_cast<char>(more_follows + (length % more_follows));
  }
  return bytes + static_cast<char>(length) + service;
}

std::string_view decode_status(std::string_view reply) {
  const size_t number =
      reply.size() >= 2 && reply[0] == number_field_tag ? static_cast<uint8_t>(reply[1]) : 0;
  return serving_statuses[number < serving_statuses.size() ? number : 0];
}

Channel channel_on(Descriptor socket, const Target& target) {
  const std::string authority = target.server_name.empty() ? to_string(target.server) : target.server_name;
  return csi_grpc::open_channel(
      std::move(socket),
      {setting(GRPC_ARG_DEFAULT_AUTHORITY, authority.c_str()),
       setting(GRPC_ARG_HTTP2_SCHEME, target.security == Security::none ? "http" : "https"),
       setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, max_reply_bytes)});
}

// One call, and the places where gRPC puts its outcome. It lives until gRPC has done so.
struct Call {
  Call() = default;
  Call(const Call&) = delete;
  ~Call() {
    grpc_metadata_array_destroy(&headers);
    grpc_metadata_array_destroy(&trailers);
    grpc_byte_buffer_destroy(reply);
    grpc_slice_unref(message);
  }

  Channel channel;
  CallHandle handle;
  Buffer request;
  grpc_metadata_array headers{};
  grpc_metadata_array trailers{};
  grpc_byte_buffer* reply = nullptr;
  grpc_status_code status = GRPC_STATUS_UNKNOWN;
  grpc_slice message = grpc_empty_slice();
};

CheckOutcome outcome_of(const Call& call, const std::string& service) {
  if (call.status == GRPC_STATUS_NOT_FOUND) {
    return failed(failure("the server knows no gRPC service {}", quote(service)));
  }
  if (call.status == GRPC_STATUS_UNIMPLEMENTED) {
    return failed(failure("the server does not implement grpc.health.v1.Health"));
  }
  if (call.status != GRPC_STATUS_OK) {
    return failed(
        failure("gRPC status {}: {}", static_cast<int>(call.status), csi_grpc::view_of(call.message)));
  }
  const std::string_view status = decode_status(call.reply != nullptr ? csi_grpc::bytes_of(*call.reply) : "");
  if (status == "SERVING") return {client::CheckStatus::passing, "grpc ok"};
  return failed(failure("the server says {}", status));
}

}  // namespace

class GrpcProbes::Probe {
 public:
  Probe(GrpcProbes& shared, const client::OfferedCheck& check, std::function<void(CheckOutcome)> done)
      : shared_(shared),
        target_(target_of(check, check.spec.grpc_use_tls ? Security::tls_for_http2 : Security::none)),
        service_(check.spec.grpc_service),
        done_(std::move(done)),
        connection_(shared.dialer_.dial(target_, std::bind_front(&Probe::on_connected, this))) {}

  ~Probe() {
    if (call_) grpc_call_cancel(call_->handle.get(), nullptr);
  }

 private:
  void on_connected(Result<std::unique_ptr<net::Stream>> stream) {
    if (!stream) return finish(failed(stream.error()));
    net::EventLoop& loop = shared_.dialer_.loop();
    Result<net::LentStream> lent = net::lend_stream(loop, *std::move(stream));
    if (!lent) return finish(failed(lent.error()));
    connection_ = std::move(lent->passage);
    if (!shared_.completions_) shared_.completions_ = std::make_unique<csi_grpc::Completions>(loop);
    ask(*shared_.completions_, std::move(lent->socket));
  }

  void ask(csi_grpc::Completions& completions, Descriptor socket) {
    call_ = std::make_shared<Call>();
    call_->channel = channel_on(std::move(socket), target_);
    call_->handle.reset(
        grpc_channel_create_call(call_->channel.get(), nullptr, 0, completions.queue(),
                                 grpc_slice_from_static_string("/grpc.health.v1.Health/Check"), nullptr,
                                 gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr));
    call_->request = csi_grpc::buffer_of(encode_request(service_));
    const std::array<grpc_op, 6> operations = {{
        {.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
        {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {call_->request.get()}}},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {.op = GRPC_OP_RECV_INITIAL_METADATA, .data = {.recv_initial_metadata = {&call_->headers}}},
        {.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&call_->reply}}},
        {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data = {.recv_status_on_client = {&call_->trailers, &call_->status, &call_->message, nullptr}}},
    }};
    completions.start(*call_->handle, operations, lifetime_.guard([this, call = call_](bool /*succeeded*/) {
      finish(outcome_of(*call, service_));
    }));
  }

  void finish(CheckOutcome outcome) { std::exchange(done_, nullptr)(std::move(outcome)); }

  GrpcProbes& shared_;
  Target target_;
  std::string service_;
  std::function<void(CheckOutcome)> done_;
  Subscription connection_;
  std::shared_ptr<Call> call_;
  Lifetime lifetime_;
};

GrpcProbes::GrpcProbes(Dialer& dialer) : dialer_(dialer) {}

GrpcProbes::~GrpcProbes() = default;

Subscription GrpcProbes::probe(const client::OfferedCheck& check, std::function<void(CheckOutcome)> done) {
  auto probe = std::make_shared<Probe>(*this, check, std::move(done));
  return Subscription([probe]() mutable { probe.reset(); });
}

}  // namespace berth::probes
