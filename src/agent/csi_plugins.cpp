#include "agent/csi_plugins.hpp"

#include <filesystem>
#include <string>
#include <utility>

#include <sys/stat.h>

#include "agent/data_directory.hpp"
#include "api/node_plugin_routes.hpp"
#include "base/log.hpp"
#include "client/plugin_host.hpp"
#include "csi_grpc/connection.hpp"
#include "host/plugin_sites.hpp"
#include "local_plugin/plugin.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {

Status CsiPlugins::open(const Surroundings& around, client::Dependencies& dependencies) {
  const std::string written = around.plan.config().client.state_dir + "/csi";
  if (Status made = make_directory(written, S_IRWXU); !made) return made;
  // The kernel's table of mounts has no links in its paths.
  std::error_code error;
  const std::string root = std::filesystem::canonical(written, error);
  if (error) return failure("cannot find {}: {}", quote(written), errno_text(error.value()));

  sites_ = host::make_plugin_sites(root, around.loop, [&loop = around.loop](std::string socket_path) {
    return csi_grpc::connect(loop, std::move(socket_path));
  });
  dependencies.plugin_sites = sites_.get();
  dependencies.csi_volumes_dir = host::node_plugins_dir(root);
  router_.set_fallback(std::exchange(dependencies.api, std::bind_front(&api::Router::handle, &router_)));
  return make_directory(dependencies.csi_volumes_dir, S_IRWXU);
}

void CsiPlugins::serve(client::Client& client) {
  router_.add(api::node_plugin_routes(client.plugins()));
}

void add_local_plugin(const Surroundings& around, client::Client& client) {
  const config::LocalVolumes& config = around.plan.config().client.local_volumes;
  if (!config.enabled.value_or(true)) return;
  if (const Status able = local_plugin::check_machine(); !able) {
    return log::info("this node has no local volumes: {}", able.error().message);
  }
  const std::string& node_id = client.node().id;
  client.plugins().add_built_in(local_plugin::describe(node_id),
                                local_plugin::make_served_plugin(around.loop, config.directory, node_id));
}

}  // namespace berth::agent
