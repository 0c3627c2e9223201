#include "api/server_routes.hpp"

#include <algorithm>

#include "api/launch_routes.hpp"
#include "api/resource_routes.hpp"
#include "api/why_routes.hpp"

namespace berth::api {
namespace {

Routes system_routes(server::Server& server) {
  const auto collect = [&server](const Call& call) {
    server.collect_garbage([call](const Status& collected) {
      if (!collected) return call.fail(collected.error());
      call.responder()->send({});
    });
  };
  // Summaries change in the same change set as what they count, so they are never out of step.
  const auto reconcile = [](const Call& call) { call.responder()->send({}); };
  return {
      {Verb::put, "/v1/system/gc", "management", collect},
      {Verb::put, "/v1/system/reconcile/summaries", "management", reconcile},
  };
}

// A request that is meant for another region must not act on this one.
void guard_region(Route& route, const std::string& region) {
  route.handle = [region, handle = std::move(route.handle)](const Call& call) {
    const std::string wanted = call.text("region");
    if (wanted.empty() || wanted == region || wanted == "global") return handle(call);
    call.fail(
        invalid("there is no path to region {}; this cluster is region {}", quote(wanted), quote(region)));
  };
}

void guard_leadership(Route& route, const server::Server& server) {
  if (route.verb == Verb::get && !route.needs_leader) return;
  route.handle = [&server, handle = std::move(route.handle)](const Call& call) {
    server.is_leading() ? handle(call) : call.responder()->send(server::not_leading());
  };
}

}  // namespace

Routes server_routes(server::Server& server) {
  const server::Context& context = server.context();
  Routes all;
  for (const Routes& part :
       {job_read_routes(context),  job_write_routes(context),  job_version_routes(context),
        scaling_routes(context),   allocation_routes(context), evaluation_routes(context),
        launch_routes(context),    deployment_routes(context), node_routes(server),
        node_pool_routes(context), scheduler_routes(context),  namespace_routes(context),
        search_routes(context),    action_routes(server),      forwarded_routes(server),
        volume_routes(server),     csi_volume_routes(server),  plugin_routes(context),
        service_routes(server),    event_routes(server),       system_routes(server),
        variable_routes(server),   keyring_routes(server),     identity_routes(server),
        acl_policy_routes(server), acl_token_routes(context),  backup_routes(server),
        why_routes(server)}) {
    std::ranges::copy(part, std::back_inserter(all));
  }
  for (Route& route : all) {
    guard_leadership(route, server);
    guard_region(route, context.settings.region);
  }
  return all;
}

}  // namespace berth::api
