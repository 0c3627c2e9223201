#include "api/task_api.hpp"

#include <memory>
#include <utility>

#include "client/server_call.hpp"

namespace berth::api {

Handler task_api(Executor& executor, Handler agent) {
  return [&executor, agent = std::move(agent)](Request request, const std::shared_ptr<Responder>& responder) {
    Request check{.method = "GET", .target = "/v1/identity/self"};
    for (const char* header : {"x-nomad-token", "authorization"}) {
      if (request.headers.contains(header)) check.headers[header] = request.headers[header];
    }
    if (check.headers.empty()) {
      Response refusal =
          error_response(invalid("the task API needs a workload identity; see the identity block"));
      refusal.status = 401;
      return responder->send(std::move(refusal));
    }

    const auto checking = std::make_shared<Subscription>();
    responder->on_abandoned([checking] { *checking = {}; });
    const auto checked = [agent, request = std::move(request), responder](const Result<Response>& verdict) {
      if (!verdict) return responder->send(error_response(verdict.error()));
      verdict->status == 200 ? agent(request, responder) : responder->send(*verdict);
    };
    *checking = client::call_server(executor, agent, std::move(check), checked);
  };
}

}  // namespace berth::api
