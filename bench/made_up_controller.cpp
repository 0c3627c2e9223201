#include "made_up_controller.hpp"

#include "csi/codec.hpp"
#include "protocol/plugin_calls.hpp"

namespace berth::bench {
namespace {

csi::Reply reply_to(const csi::CreateVolume& call) {
  return csi::Volume{.id = {"disk-" + call.name.text}, .capacity_bytes = call.range.required_bytes};
}

csi::Reply reply_to(const csi::ValidateVolumeCapabilities& call) {
  return csi::Validation{.confirmed = true, .capabilities = call.capabilities};
}

template <class Call>
csi::Reply reply_to(const Call& /*call*/) {
  return typename Call::Reply();
}

}  // namespace

void answer_as_controller(const Request& request, const std::shared_ptr<Responder>& responder) {
  if (!request.target.starts_with(protocol::controller_call_path))
    return responder->send(error_response(not_found("this is a light node, which runs no tasks")));
  const Result<csi::Call> call = csi::decode_call(request.body);
  if (!call) return responder->send(error_response(call.error()));
  const csi::Reply reply = std::visit([](const auto& asked) { return reply_to(asked); }, *call);
  responder->send(json_response(csi::encode_outcome(reply)));
}

}  // namespace berth::bench
