#include "server/remote_controller.hpp"

#include <algorithm>
#include <utility>

#include "csi/codec.hpp"
#include "protocol/plugin_calls.hpp"
#include "server/receiver.hpp"

namespace berth::server {
namespace {

using csi::Code;
using csi::Failure;
using csi::Reach;
using Outcome = csi::Outcome<csi::Reply>;

// The node gives up a little sooner, since it knows better how far the call got.
Duration share_of_node(Duration left) {
  return left - std::min<Duration>(left / 10, 1s);
}

Outcome outcome_in(std::string_view rpc, const Response& response) {
  if (response.status != 200) {
    const bool was_refused = response.status >= 400 && response.status < 500;
    return Failure{Code::unavailable, response.body, was_refused ? Reach::not_sent : Reach::unanswered};
  }
  const Result<Outcome> outcome = csi::decode_outcome(rpc, response.body);
  if (outcome) return *outcome;
  return Failure{Code::internal, "the node's answer cannot be read: " + outcome.error().message,
                 Reach::unanswered};
}

struct PendingCall {
  csi::Call call;
  Instant due;
  csi::Plugin::Done done;  // Null once it has run.
  Subscription timer;
  bool was_sent = false;

  void finish(Outcome outcome) {
    timer = {};
    if (done) std::exchange(done, nullptr)(std::move(outcome));
  }
};

class RemoteController final : public csi::Plugin, public std::enable_shared_from_this<RemoteController> {
 public:
  RemoteController(const Context& context, const ControllerCalls::Links& links, const Lifetime& lifetime,
                   const Node& node, std::string instance)
      : context_(context),
        links_(links),
        lifetime_(lifetime),
        node_id_(node.id),
        node_name_(quote(node.name)),
        instance_(std::move(instance)) {}

  void call(csi::Call call, Duration deadline, Done done) override {
    const auto pending = std::make_shared<PendingCall>(
        PendingCall{std::move(call), context_.executor.now() + deadline, std::move(done)});
    const auto expire = [self = shared_from_this(), weak = std::weak_ptr(pending), deadline] {
      if (const auto late = weak.lock()) late->finish(self->timeout_of(*late, deadline));
    };
    pending->timer = context_.executor.after(deadline, lifetime_.guard(expire));
    context_.store.when_durable(lifetime_.guard([self = shared_from_this(), pending](const Status& durable) {
      if (pending->done) self->send(pending, durable);
    }));
  }

 private:
  Failure timeout_of(const PendingCall& pending, Duration deadline) const {
    const std::string time = format_duration(deadline);
    if (!pending.was_sent) {
      return {Code::deadline_exceeded, "the server could not store its state in " + time, Reach::not_sent};
    }
    return {Code::deadline_exceeded, fmt::format("node {} was silent for {}", node_name_, time),
            Reach::unanswered};
  }

  void send(const std::shared_ptr<PendingCall>& pending, const Status& durable) const {
    const auto finish_later =
        [&executor = context_.executor,
         finish = lifetime_.guard(std::bind_front(&PendingCall::finish, pending))](Outcome outcome) {
          executor.post(std::bind_front(finish, std::move(outcome)));
        };
    if (!durable) return finish_later(Failure{Code::unavailable, durable.error().message, Reach::not_sent});
    if (!links_.is_connected(node_id_)) {
      const std::string why = fmt::format("node {} is not connected", node_name_);
      return finish_later(Failure{Code::unavailable, why, Reach::not_sent});
    }
    const Duration left = std::max<Duration>(pending->due - context_.executor.now(), 0s);
    Request request{.method = "PUT",
                    .target = fmt::format("{}?instance={}&deadline={}", protocol::controller_call_path,
                                          percent_encode(instance_), share_of_node(left).count()),
                    .body = csi::encode_call(pending->call)};
    const auto received = [finish_later, rpc = csi::rpc_of(pending->call)](const Response& response) {
      finish_later(outcome_in(rpc, response));
    };
    pending->was_sent = true;
    links_.forward(node_id_, std::move(request), std::make_shared<Receiver>(received));
  }

  const Context& context_;
  const ControllerCalls::Links& links_;
  const Lifetime& lifetime_;
  std::string node_id_;
  std::string node_name_;  // Quoted.
  std::string instance_;
};

}  // namespace

std::shared_ptr<csi::Plugin> reach_controller(const Context& context, const ControllerCalls::Links& links,
                                              const Lifetime& lifetime, const Node& node,
                                              std::string instance) {
  return std::make_shared<RemoteController>(context, links, lifetime, node, std::move(instance));
}

}  // namespace berth::server
