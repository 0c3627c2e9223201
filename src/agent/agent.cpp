#include "agent/agent.hpp"

#include "agent/access.hpp"
#include "agent/agent_tls.hpp"
#include "agent/exposure.hpp"
#include "agent/extra_headers.hpp"
#include "agent/telemetry.hpp"
#include "agent/web_interface.hpp"
#include "api/agent_routes.hpp"
#include "api/client_routes.hpp"
#include "api/monitor_routes.hpp"
#include "api/peer_routes.hpp"
#include "api/vouch_routes.hpp"
#include "host/machine.hpp"
#include "net/http_server.hpp"
#include "snapshot/archive.hpp"

namespace berth::agent {

Status Agent::start(const Surroundings& around) {
  // First, so that a port that is taken stops the agent before it has touched anything.
  if (Status listening = listen(around); !listening) return listening;
  if (Status opened = consul_.open(around); !opened) return opened;

  const Result<std::shared_ptr<api::Audit>> audit = open_audit(around);
  if (!audit) return audit.error();

  // Before the client's routes, which have the same one for requests that come from the server.
  router_.add({api::front_monitor_route(api::own_monitor_route(around.logs, around.loop))});

  const api::Routes routes = own_routes(around.plan);
  if (around.plan.config().server.enabled) {
    if (Status started = server_.emplace().start(around, routes, *audit); !started) return started;
    snapshots_.start(around.plan.config(), server_->server().context());
    router_.add(api::member_routes(server_->council()));
    router_.add(api::stale_leadership_routes(server_->council()));
  }
  if (around.plan.config().client.enabled) {
    if (Status started =
            client_.emplace().start(around, consul_, std::bind_front(&api::Router::handle, &router_));
        !started)
      return started;
    router_.add(api::passing_on(client_->routes(), client_->client()));
    router_.add({api::vouch_route(client_->client())});
  }
  router_.add(routes);
  router_.add(api::ui_routes(ui_site(around.plan.config().ui)));
  router_.add(telemetry_routes(around, server_ ? &*server_ : nullptr, client_ ? &client_->client() : nullptr,
                               snapshots_.metrics()));
  router_.set_gate(server_ ? server_->gate() : client_gate(around, client_->client(), *audit));
  router_.set_fallback(cluster_api());
  server_ ? dns_.answer_from([this] { return server_->catalog(); })
          : dns_.answer_from(around.loop, cluster_api());
  consul_.start(around, client_ ? &client_->client() : nullptr, server_ ? &server_->council() : nullptr);
  return {};
}

void Agent::drain(Executor& executor, DrainSpec spec, std::function<void(Status)> done) {
  client::Client& client = client_->client();
  drain_.emplace(executor, std::bind_front(&client::Client::forward, &client), client.node().id, spec,
                 std::move(done));
}

void Agent::stop_tasks(std::function<void()> done) {
  client_ ? client_->client().stop_all(std::move(done)) : done();
}

void Agent::leave(Executor& executor, bool for_good, std::function<void()> done) {
  consul_.leave(executor, [this, for_good, done = std::move(done)] {
    server_ ? server_->council().stop(for_good, done) : done();
  });
}

void Agent::kill_tasks() {
  if (client_) client_->client().kill_all();
}

Status Agent::listen(const Surroundings& around) {
  const config::AgentConfig& config = around.plan.config();
  Headers headers = config.http_api_response_headers;
  headers.emplace("X-Content-Type-Options", "nosniff");
  const Handler handler =
      with_extra_headers(api::guard_against_pages(std::bind_front(&api::Router::handle, &router_),
                                                  browser_rules(around.plan, host::host_name())),
                         std::move(headers));
  net::HttpLimits limits{
      .connections_per_peer = static_cast<size_t>(config.limits.http_max_conns_per_client.value_or(0)),
      .door = around.tls.http_door(around.loop)};
  if (config.server.enabled) limits.body_bytes_by_path["/v1/operator/snapshot"] = snapshot::max_restore_bytes;
  // A new connection's time to its first byte includes the handshake.
  if (limits.door) {
    limits.head_time = std::max(limits.head_time, handshake_time(config.limits.https_handshake_timeout));
  }
  for (const config::Endpoint& endpoint : around.plan.addresses.http) {
    auto listener = net::listen_http(around.loop, endpoint.host, endpoint.port, handler, limits);
    if (!listener) return listener.error();
    listeners_.push_back(std::move(*listener));
  }
  return dns_.listen(around);
}

api::Routes Agent::own_routes(const Plan& plan) {
  api::AgentInfo info = agent_info(plan);
  if (plan.config().server.enabled)
    info.servers = [this]() -> const peers::Directory& { return server_->council(); };
  if (plan.config().client.enabled) {
    info.client = [this] {
      const client::Client& client = client_->client();
      return api::ClientState{client.node().id, client.known_servers(), !client.connected_server().empty()};
    };
  }
  return api::agent_routes(share(std::move(info)));
}

Handler Agent::cluster_api() {
  if (server_) return server_->api();
  return std::bind_front(&client::Client::forward, &client_->client());
}

}  // namespace berth::agent
