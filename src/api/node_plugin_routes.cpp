#include "api/node_plugin_routes.hpp"

#include <memory>
#include <utility>

#include "csi/codec.hpp"
#include "protocol/plugin_calls.hpp"

namespace berth::api {
namespace {

void call_controller(const client::PluginHost& plugins, const Call& call) {
  const Result<int64_t> deadline = call.integer("deadline");
  if (!deadline) return call.fail(deadline.error());
  Result<csi::Call> request = csi::decode_call(call.request().body);
  if (!request) return call.fail(invalid("{}", request.error().message));
  const std::shared_ptr<csi::Plugin> controller = plugins.controller(call.text("instance"));
  if (!controller) return call.fail(not_found("that instance of the controller has exited"));
  controller->call(*std::move(request), Duration(*deadline), [call](const csi::Outcome<csi::Reply>& outcome) {
    call.reply_json(csi::encode_outcome(outcome));
  });
}

}  // namespace

Routes node_plugin_routes(const client::PluginHost& plugins) {
  return {{Verb::put, protocol::controller_call_path, "",
           [&plugins](const Call& call) { call_controller(plugins, call); }}};
}

}  // namespace berth::api
