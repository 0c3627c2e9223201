#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "acl/policy.hpp"
#include "api/access/client_authority.hpp"
#include "api/access/gate.hpp"
#include "api/agent_routes.hpp"
#include "api/client_routes.hpp"
#include "api/exec_routes.hpp"
#include "api/snapshot_routes.hpp"
#include "api/statistics_routes.hpp"
#include "client/fakes.hpp"
#include "host/disk_transfers.hpp"
#include "support/recording_responder.hpp"

namespace berth::api {
namespace {

// A client agent's routes, with one allocation "a1" in the namespace "default".
class ClientGate : public ::testing::Test, protected client::testing::World {
 protected:
  ClientGate() {
    server.api = [this](const Request& request, const auto& responder) {
      ++lookups;
      const auto known = callers.find(presented_token(request.headers));
      responder->send(known == callers.end() ? error_response(acl::denial("ACL token not found"))
                                             : json_response(to_json(known->second)));
    };
    EXPECT_TRUE(boot().ok());
    run();
    server.assign(client::testing::make_alloc("a1", "service", {client::testing::make_task()}));
    run();
    for (const Routes& routes :
         {client_routes(*client, executor), exec_routes(*client, executor, true),
          snapshot_routes(*client, *transfers), statistics_routes(*client, executor, "/"),
          agent_routes(share(AgentInfo()))}) {
      router.add(routes);
    }
    const auto find = [this](const std::string& id) {
      return client->find(id) ? client->find(id)->allocation : nullptr;
    };
    router.set_gate(make_gate(
        client_authority(executor, {.server = std::bind_front(&client::Client::forward, client.get()),
                                    .is_enforcing = [] { return true; },
                                    .find_allocation = find}),
        nullptr));
  }

  void grant(const std::string& token, std::string_view rules) {
    Diagnostics unused;
    callers[token] = {.kind = acl::CallerKind::client, .rights = {*acl::parse_policy("p", rules, unused)}};
  }

  std::shared_ptr<berth::testing::RecordingResponder> ask(std::string method, std::string target,
                                                          const std::string& token) {
    auto exchange = std::make_shared<berth::testing::RecordingResponder>();
    router.handle({std::move(method), std::move(target), {{"x-nomad-token", token}}}, exchange);
    executor.settle();
    return exchange;
  }

  int status_for(const std::string& token) {
    return ask("GET", "/v1/client/metadata", token)->response.status;
  }

  std::unique_ptr<client::DiskTransfers> transfers = berth::host::make_disk_transfers(host, executor);
  std::map<std::string, acl::Caller> callers;
  int lookups = 0;
  Router router;
};

TEST_F(ClientGate, EveryRouteRefusesWhoeverLacksItsCapability) {
  grant("", "");
  grant("elsewhere", R"(namespace "other" { policy = "write" capabilities = ["alloc-node-exec"] })");
  std::set<std::string> left_to_servers;
  router.set_fallback([&](const Request& request, const auto&) { left_to_servers.insert(request.target); });
  for (const Route& route : router.routes()) {
    if (route.pattern == "/v1/agent/health") continue;
    for (const char* token : {"", "elsewhere", "unknown"}) {
      const Response response =
          ask(route.verb == Verb::get ? "GET" : "PUT", replace_all(route.pattern, "{id}", "a1"), token)
              ->response;
      if (left_to_servers.contains(std::string(route.pattern))) continue;
      EXPECT_EQ(response.status, 403) << route.pattern << " with " << token;
      EXPECT_THAT(response.body, ::testing::StartsWith("Permission denied")) << route.pattern;
    }
  }
  EXPECT_THAT(left_to_servers, ::testing::ElementsAre("/v1/operator/autopilot/configuration"));
}

TEST_F(ClientGate, AServersWordIsKeptForAWhile) {
  grant("ops", R"(node { policy = "read" })");
  EXPECT_EQ(status_for("ops"), 200);
  callers.clear();
  EXPECT_EQ(status_for("ops"), 200);
  EXPECT_EQ(lookups, 1);
  run(30s);
  EXPECT_EQ(status_for("ops"), 403);
}

TEST_F(ClientGate, WithoutAServerOnlyKnownTokensWorkAndNotForEver) {
  for (const char* token : {"known", "brief", "new"}) {
    grant(token, R"(node { policy = "read" })");
  }
  callers["brief"].expires = executor.wall_time() + 10s;
  EXPECT_EQ(status_for("known") + status_for("brief"), 400);
  set_reachable(false);
  server.hang_up();
  run(1min);
  EXPECT_EQ(status_for("known"), 200);
  EXPECT_EQ(status_for("brief"), 503);
  EXPECT_EQ(status_for("new"), 503);
  run(outage_grace);
  EXPECT_EQ(status_for("known"), 503);
}

TEST_F(ClientGate, AStreamEndsWithItsToken) {
  bool is_hung_up = false;
  router.add({{Verb::get, "/stream", "node:read", [&](const Call& call) {
                 call.responder()->on_abandoned([call, &is_hung_up] { is_hung_up = true; });
                 call.responder()->begin({});
               }}});
  grant("ops", R"(node { policy = "read" })");
  const auto stream = ask("GET", "/stream", "ops");
  run(1min);
  EXPECT_FALSE(stream->aborted);
  callers.clear();
  run(32s);
  EXPECT_TRUE(stream->aborted && is_hung_up);
}

}  // namespace
}  // namespace berth::api
