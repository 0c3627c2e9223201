#include "consul/advertisement.hpp"

#include <utility>

namespace berth::consul {
namespace {

constexpr Duration check_interval = 10s;
constexpr Duration check_timeout = 5s;

ServiceCheck api_check(const Advertisement& advertisement, const std::string& role_name) {
  // Consul has no certificate that the agent would accept, so it can only knock.
  if (advertisement.needs_client_certificate) return {.type = "tcp"};
  ServiceCheck check{.type = "http", .path = "/v1/agent/health?type=" + role_name};
  if (advertisement.uses_https) {
    check.protocol = "https";
    check.tls_skip_verify = true;
  }
  return check;
}

void add_role(const Advertisement& advertisement, const std::string& role_name,
              const Advertisement::Role& role, std::vector<client::OfferedService>& services) {
  const auto add = [&](const std::string& tag, const Advertisement::Port& port, ServiceCheck check) {
    check.name = port.check_name;
    check.interval = check_interval;
    check.timeout = check_timeout;
    check.failures_before_warning = role.failures_before_warning;
    check.failures_before_critical = role.failures_before_critical;
    client::OfferedService service{.id = role_name + "-" + tag,
                                   .name = role.service_name,
                                   .tags = advertisement.tags,
                                   .meta = {{region_key, advertisement.region}},
                                   .address = port.advertised.host,
                                   .port = port.advertised.port,
                                   .checks = {{tag, std::move(check), port.checked.host, port.checked.port}}};
    service.tags.insert(service.tags.begin(), tag);
    services.push_back(std::move(service));
  };
  add("http", role.http, api_check(advertisement, role_name));
  if (role.rpc) add("rpc", *role.rpc, {.type = "tcp"});
  if (role.serf) add("serf", *role.serf, {.type = "tcp"});
}

}  // namespace

std::vector<client::OfferedService> services_of(const Advertisement& advertisement) {
  std::vector<client::OfferedService> services;
  if (advertisement.server) add_role(advertisement, "server", *advertisement.server, services);
  if (advertisement.client) add_role(advertisement, "client", *advertisement.client, services);
  return services;
}

}  // namespace berth::consul
