#include "agent/failover.hpp"

#include "agent/agent_tls.hpp"
#include "host/program.hpp"
#include "model/node.hpp"
#include "net/async_http.hpp"

namespace berth::agent {
namespace {

constexpr Duration default_fence_timeout = 1min;
constexpr size_t max_peer_answer_bytes = 4096;

class HttpPeers final : public client::Peers {
 public:
  HttpPeers(net::EventLoop& loop, const AgentTls& tls) : loop_(loop), tls_(tls) {}

  Subscription ask(const Peer& peer, Request request, Duration timeout,
                   std::function<void(Result<Response>)> done) override {
    const Result<net::AsyncHttpClient> http = reach(peer);
    if (!http) return loop_.after(0s, [done = std::move(done), why = http.error()] { done(why); });
    return http->send(std::move(request), {.total_time = timeout, .body_bytes = max_peer_answer_bytes},
                      std::move(done));
  }

 private:
  Result<net::AsyncHttpClient> reach(const Peer& peer) const {
    if (peer.has_tls && !tls_.voucher_client())
      return failure("its port has TLS, and this agent has no certificate");
    return net::AsyncHttpClient::reach(loop_, peer.address, peer.has_tls ? tls_.voucher_client() : nullptr);
  }

  net::EventLoop& loop_;
  const AgentTls& tls_;
};

StringMap fence_environment(const Node& node) {
  StringMap env = host::agent_environment();
  env["BERTH_FENCE_NODE_ID"] = node.id;
  env["BERTH_FENCE_NODE_NAME"] = node.name;
  env["BERTH_FENCE_NODE_DATACENTER"] = node.datacenter;
  env["BERTH_FENCE_NODE_ADDRESS"] = node.http_addr.substr(0, node.http_addr.rfind(':'));
  return env;
}

}  // namespace

std::unique_ptr<client::Peers> make_peers(const Surroundings& around) {
  return std::make_unique<HttpPeers>(around.loop, around.tls);
}

server::FenceCommand fence_command(const Surroundings& around) {
  const config::VolumeFailover& config = around.plan.config().server.volume_failover;
  if (config.fence_command.empty()) return {};
  return [&loop = around.loop, config](const Node& node, std::function<void(Status)> done) {
    host::Program program{
        .argv = config.fence_command,
        .env = fence_environment(node),
        .input = to_json(node),
        .timeout = config.fence_timeout > 0s ? config.fence_timeout : default_fence_timeout};
    // What it prints is left out: it handles a password, and this error is shown to whoever reads a volume.
    return host::run_program(
        loop, loop, std::move(program), [done = std::move(done)](const Result<host::ProgramEnd>& end) {
          if (!end) return done(end.error());
          done(end->succeeded() ? Status() : failure("it ended with exit code {}", end->exit_code));
        });
  };
}

}  // namespace berth::agent
