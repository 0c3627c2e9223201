#include "docker/own_network.hpp"

#include "base/json.hpp"

namespace berth::docker {
namespace {

struct Endpoint {
  std::string ipv4;
  std::string ipv6;
};
BOOST_DESCRIBE_STRUCT(Endpoint, (), (ipv4, ipv6))
BERTH_FIELD(Endpoint, ipv4, .wire = "IPAddress")
BERTH_FIELD(Endpoint, ipv6, .wire = "GlobalIPv6Address")

struct NetworkSettings {
  Map<Endpoint> networks;
};
BOOST_DESCRIBE_STRUCT(NetworkSettings, (), (networks))

struct Container {
  NetworkSettings network_settings;
};
BOOST_DESCRIBE_STRUCT(Container, (), (network_settings))

// Only the node reaches an address there, so its published ports are the better ones.
bool is_default_bridge(std::string_view network) {
  return network == "bridge" || network == "podman";
}

}  // namespace

Result<drivers::OwnNetwork> read_own_network(std::string_view inspection, const RunNote& note) {
  const Result<Container> container = from_json<Container>(inspection);
  if (!container) return container.error().within("the engine's answer cannot be read");
  drivers::OwnNetwork own;
  for (const auto& [name, endpoint] : container->network_settings.networks) {
    const bool uses_ipv6 = note.advertises_ipv6 != 0 && !endpoint.ipv6.empty();
    if (!uses_ipv6 && endpoint.ipv4.empty()) continue;
    own = {uses_ipv6 ? endpoint.ipv6 : endpoint.ipv4, uses_ipv6 || !is_default_bridge(name)};
    break;
  }
  for (size_t i = 0; i < std::min(note.mapped_labels.size(), note.mapped_ports.size()); ++i) {
    own.ports[note.mapped_labels[i]] = static_cast<int>(note.mapped_ports[i]);
  }
  return own;
}

}  // namespace berth::docker
