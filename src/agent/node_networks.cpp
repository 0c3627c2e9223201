#include "agent/node_networks.hpp"

#include <cstdlib>
#include <utility>

#include "cni/namespaces.hpp"
#include "cni/networks.hpp"
#include "host/machine.hpp"
#include "model/network_rules.hpp"

namespace berth::agent {
namespace {

cni::Options network_options(const Plan& plan) {
  const config::TaskNetworking& written = plan.config().client.networking;
  cni::Options options{.state_dir = plan.config().client.state_dir + "/networks", .boot_id = host::boot_id()};
  const auto take = [](std::string& setting, const std::string& value) {
    if (!value.empty()) setting = value;
  };
  if (const char* inherited = std::getenv("CNI_PATH")) take(options.plugin_path, inherited);
  take(options.plugin_path, written.cni_path);
  take(options.config_dir, written.cni_config_dir);
  take(options.bridge.name, written.bridge_network_name);
  take(options.bridge.subnet, written.bridge_network_subnet);
  options.bridge.subnet_ipv6 = written.bridge_network_subnet_ipv6;
  options.bridge.hairpin = written.bridge_network_hairpin_mode;
  return options;
}

}  // namespace

Status NodeNetworks::open(const Surroundings& around, Node& node, client::Dependencies& dependencies) {
  cni::Options options = network_options(around.plan);
  if (Status valid = cni::validate(options.bridge); !valid) return valid;

  cni::Catalog catalog = cni::can_make_namespaces() ? cni::find_networks(options) : cni::Catalog();
  const host::NameFilter filter = fingerprint_options(around.plan).filter;
  for (const auto& [mode, network] : catalog) {
    if (mode != "none" && !filter.permits(mode.starts_with(cni_mode_prefix) ? "cni" : "bridge")) continue;
    NodeNetwork offered{.mode = mode, .host_network = ""};
    if (mode == "bridge") {
      offered.device = options.bridge.name;
      node.attributes["nomad.bridge.hairpin_mode"] = options.bridge.hairpin ? "true" : "false";
    }
    node.node_resources.networks.push_back(std::move(offered));
  }
  if (filter.permits("plugins_cni")) {
    versions_.recall(around.plan.config().client.state_dir + "/cni_plugins.json", node);
  }
  networks_ = cni::open_networks(std::move(options), std::move(catalog), around.loop, around.loop);
  dependencies.networks = networks_.get();
  dependencies.to_release.push_back(networks_.get());
  return {};
}

void NodeNetworks::report_to(client::Client& client, const Surroundings& around) {
  if (!fingerprint_options(around.plan).filter.permits("plugins_cni")) return;
  const auto report = [this, &client](const StringMap& found) { versions_.replace(client, found); };
  probe_.emplace(around.loop, around.loop, network_options(around.plan).plugin_path, report);
}

}  // namespace berth::agent
