#include "csi_grpc/service.hpp"

#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <grpc/grpc_security.h>

#include "base/text.hpp"
#include "csi_grpc/core.hpp"
#include "csi_grpc/messages.hpp"
#include "runtime/descriptor.hpp"

namespace berth::csi_grpc {
namespace {

constexpr Duration longest_deadline = 24h;

// One call, and the places where gRPC puts it.
struct Incoming {
  Incoming() { grpc_call_details_init(&details); }
  Incoming(const Incoming&) = delete;
  ~Incoming() {
    grpc_call_details_destroy(&details);
    grpc_metadata_array_destroy(&headers);
    grpc_byte_buffer_destroy(request);
    if (handle != nullptr) grpc_call_unref(handle);
  }

  Duration time_left() const {
    const gpr_timespec left = gpr_convert_clock_type(details.deadline, GPR_TIMESPAN);
    if (left.tv_sec >= longest_deadline / 1s) return longest_deadline;
    return left.tv_sec < 0 ? 0s : std::chrono::seconds(left.tv_sec) + Duration(left.tv_nsec);
  }

  grpc_call* handle = nullptr;
  grpc_call_details details{};
  grpc_metadata_array headers{};
  grpc_byte_buffer* request = nullptr;
  Buffer reply;
  int cancelled = 0;
};

class Service {
 public:
  Service(Executor& executor, Descriptor directory, csi::Plugin& plugin)
      : plugin_(plugin), directory_(std::move(directory)), completions_(std::in_place, executor) {
    server_ = grpc_server_create(nullptr, nullptr);
    grpc_server_register_completion_queue(server_, completions_->queue(), nullptr);
  }
  Service(const Service&) = delete;

  ~Service() {
    grpc_server_shutdown_and_notify(server_, completions_->queue(), completions_->tag([](bool) {}));
    grpc_server_cancel_all_calls(server_);
    completions_.reset();
    calls_.clear();
    grpc_server_destroy(server_);
  }

  bool listen(const std::string& name) {
    // A socket's path is limited to 107 bytes. Going through the open directory makes it short.
    const std::string address = fmt::format("unix:/proc/self/fd/{}/{}", directory_.get(), name);
    grpc_server_credentials* plain = grpc_insecure_server_credentials_create();
    const bool is_bound = grpc_server_add_http2_port(server_, address.c_str(), plain) != 0;
    grpc_server_credentials_release(plain);
    grpc_server_start(server_);
    if (is_bound) accept();
    return is_bound;
  }

 private:
  using Position = std::list<Incoming>::iterator;

  void accept() {
    const auto call = calls_.emplace(calls_.end());
    void* tag = completions_->tag([this, call](bool arrived) {
      accept();
      if (arrived) return read(call);
      calls_.erase(call);
    });
    grpc_completion_queue* queue = completions_->queue();
    const grpc_call_error error =
        grpc_server_request_call(server_, &call->handle, &call->details, &call->headers, queue, queue, tag);
    BERTH_ASSERT(error == GRPC_CALL_OK);
  }

  void read(Position call) {
    const grpc_op operation{.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&call->request}}};
    completions_->start(*call->handle, {&operation, 1}, [this, call](bool) { pass_on(call); });
  }

  void pass_on(Position call) {
    if (call->request == nullptr)
      return refuse(call, {csi::Code::invalid_argument, "the call has no request"});
    const csi::Outcome<csi::Call> request =
        decode_request(view_of(call->details.method), bytes_of(*call->request));
    if (!request) return refuse(call, request.failure());
    const auto done = [this, call, request = *request](const csi::Outcome<csi::Reply>& outcome) {
      if (!outcome) return refuse(call, outcome.failure());
      call->reply = buffer_of(encode_reply(request, *outcome));
      answer(call, GRPC_STATUS_OK, "");
    };
    plugin_.call(*request, call->time_left(), lifetime_.guard(done));
  }

  void refuse(Position call, const csi::Failure& failure) {
    answer(call, static_cast<grpc_status_code>(failure.code), failure.message);
  }

  void answer(Position call, grpc_status_code status, const std::string& text) {
    grpc_slice message = grpc_slice_from_copied_buffer(text.data(), text.size());
    std::vector<grpc_op> operations = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA, .data = {.send_initial_metadata = {}}},
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data = {.send_status_from_server = {.status = status, .status_details = &message}}},
        {.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data = {.recv_close_on_server = {&call->cancelled}}},
    };
    if (call->reply) {
      operations.push_back({.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {call->reply.get()}}});
    }
    completions_->start(*call->handle, operations, [this, call](bool) { calls_.erase(call); });
    grpc_slice_unref(message);
  }

  csi::Plugin& plugin_;
  Descriptor directory_;
  std::list<Incoming> calls_;
  std::optional<Completions> completions_;
  grpc_server* server_ = nullptr;
  Lifetime lifetime_;
};

}  // namespace

Result<Subscription> serve(Executor& executor, const std::filesystem::path& socket_path,
                           csi::Plugin& plugin) {
  Descriptor directory(open(socket_path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return failure("cannot listen on {}: {}", quote(socket_path.string()), errno_text());
  auto service = std::make_shared<Service>(executor, std::move(directory), plugin);
  if (!service->listen(socket_path.filename()))
    return failure("cannot listen on {}", quote(socket_path.string()));
  return Subscription([service = std::move(service)]() mutable { service.reset(); });
}

}  // namespace berth::csi_grpc
