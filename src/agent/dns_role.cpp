#include "agent/dns_role.hpp"

#include <utility>

#include "base/log.hpp"
#include "net/dns_listener.hpp"

namespace berth::agent {

Status DnsRole::listen(const Surroundings& around) {
  if (around.plan.addresses.dns.empty()) return {};
  const config::Dns& config = around.plan.config().dns;
  Result<dns::Name> domain = dns::parse_domain(config.domain);
  if (!domain) return domain.error().within("dns.domain");
  const auto ttl = std::chrono::floor<std::chrono::seconds>(config.ttl.value_or(0s));
  name_server_.emplace(dns::Zone{std::move(*domain), static_cast<uint32_t>(ttl.count())},
                       std::ref(directory_), around.random);

  const auto serve = [this](std::string_view message, bool over_tcp, std::function<void(std::string)> reply) {
    name_server_->serve(message, over_tcp ? dns::Transport::tcp : dns::Transport::udp, std::move(reply));
  };
  for (const config::Endpoint& endpoint : around.plan.addresses.dns) {
    auto listener =
        net::listen_dns(around.loop, {endpoint.host, static_cast<uint16_t>(endpoint.port)}, serve);
    if (!listener) return listener.error().within("dns");
    listeners_.push_back(std::move(*listener));
    log::info("serving DNS for {} on {}", quote(config.domain), to_string(endpoint));
  }
  return {};
}

void DnsRole::answer_from(std::function<const server::Catalog*()> catalog) {
  directory_ = [catalog = std::move(catalog)](const std::string& namespace_, const std::string& name,
                                              const auto& found) {
    const server::Catalog* known = catalog();
    if (known == nullptr) return found(Error{ErrorKind::unavailable, "this server has no state yet"});
    found(known->find(server::Selection::named(namespace_, name)).instances);
  };
}

void DnsRole::answer_from(Executor& executor, Handler cluster_api) {
  directory_ =
      std::bind_front(&client::CatalogCache::find, &cache_.emplace(executor, std::move(cluster_api)));
}

}  // namespace berth::agent
