#include "api/task_api.hpp"

#include <memory>
#include <utility>

#include "api/access/authority.hpp"
#include "client/server_call.hpp"

namespace berth::api {

Handler task_api(Executor& executor, Handler agent) {
  return [&executor, agent = std::move(agent)](Request request, const std::shared_ptr<Responder>& responder) {
    const std::string token = presented_token(request.headers);
    if (token.empty()) {
      Response refusal =
          error_response(invalid("the task API needs a workload identity; see the identity block"));
      refusal.status = 401;
      return responder->send(std::move(refusal));
    }

    const bool is_identity = token.find('.') != std::string::npos;
    Request check{.method = "GET",
                  .target = is_identity ? "/v1/identity/self" : std::string(acl::caller_path),
                  .headers = {{"x-nomad-token", token}},
                  .relayed = true};
    const auto checking = std::make_shared<Subscription>();
    responder->on_abandoned([checking] { *checking = {}; });
    const auto checked = [agent, request = std::move(request), responder](const Result<Response>& verdict) {
      if (!verdict) return responder->send(error_response(verdict.error()));
      if (verdict->status == 400)
        return responder->send(
            error_response(acl::denial("without ACLs the task API takes only workload identities")));
      verdict->status == 200 ? agent(request, responder) : responder->send(*verdict);
    };
    *checking = client::call_server(executor, agent, std::move(check), checked);
  };
}

}  // namespace berth::api
