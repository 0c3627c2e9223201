#include "agent/node_volumes.hpp"

#include <filesystem>
#include <utility>

#include "api/node_volume_routes.hpp"
#include "base/version.hpp"
#include "model/volume_rules.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {

Status NodeVolumes::open(const Surroundings& around, Node& node, client::Dependencies& dependencies) {
  const config::ClientConfig& config = around.plan.config().client;
  for (const auto& [name, volume] : config.host_volume) {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::absolute(volume.path, error);
    if (error || ::access(path.c_str(), F_OK) != 0) {
      const std::string cause = errno_text();
      return invalid("client.host_volume {}: cannot find {}: {}", quote(name), quote(volume.path), cause);
    }
    node.host_volumes[name] = {.name = name, .path = path, .read_only = volume.read_only};
  }
  node.gc_volumes_on_node_gc = config.gc_volumes_on_node_gc;
  node.attributes[volume_plugin_attribute(built_in_volume_plugin)] = compatible_nomad_version;
  versions_.recall(config.state_dir + "/host_volume_plugins.json", node);

  plugins_.emplace(config.host_volume_plugin_dir, config.host_volumes_dir, around.loop, around.loop);
  store_.emplace(config.state_dir + "/host_volumes", *plugins_, around.loop, [this](const StringMap& broken) {
    client_->update_node([&](Node& described) { described.broken_volumes = broken; });
  });
  dependencies.host_volumes = &*store_;
  router_.set_fallback(std::exchange(dependencies.api, std::bind_front(&api::Router::handle, &router_)));
  return store_->load();
}

void NodeVolumes::report_to(client::Client& client) {
  client_ = &client;
  router_.add(api::node_volume_routes(client, *store_));
  plugins_->discover([this](const StringMap& found) { versions_.replace(*client_, found); });
}

}  // namespace berth::agent
