#include "client/plugin_hook.hpp"

#include <filesystem>

#include "client/plugin_sites.hpp"

namespace berth::client {
namespace {

using drivers::FileView;
using Propagation = drivers::Mount::Propagation;

constexpr const char* endpoint_variable = "CSI_ENDPOINT";
constexpr size_t max_socket_path = 107;

Status offer_socket(Preparation& start, const std::filesystem::path& directory) {
  if (start.launch.env.contains(endpoint_variable)) return {};
  const std::string path = directory / plugin_socket_name;
  if (path.size() > max_socket_path) {
    return invalid("the plugin's socket would be {}, and a socket's path can have only {} bytes; shorten {}",
                   quote(path), max_socket_path,
                   start.driver().file_view() == FileView::host ? "the client's state_dir" : "mount_dir");
  }
  start.variables.env[endpoint_variable] = start.launch.env[endpoint_variable] = "unix://" + path;
  return {};
}

}  // namespace

Status host_plugin(Preparation& start) {
  if (!start.task.csi_plugin_config) return {};
  const TaskCsiPluginConfig& plugin = *start.task.csi_plugin_config;
  PluginSites* const sites = start.surroundings.dependencies.plugin_sites;
  if (sites == nullptr) return invalid("this node cannot run CSI plugins");
  if (!is_plugin_id(plugin.id)) return invalid("{} cannot be the ID of a CSI plugin", quote(plugin.id));

  const PluginRoles roles = roles_of(plugin);
  const FileView view = start.driver().file_view();
  const Result<PluginSite> site =
      sites->prepare(start.launch.run_id, plugin.id, roles, roles.node && view != FileView::host);
  if (!site) return site.error();
  if (view == FileView::host) return offer_socket(start, site->socket_dir);

  std::vector<drivers::Mount>& mounts = start.launch.mounts;
  mounts.push_back({.host_path = site->socket_dir, .task_path = path_in_task(plugin.mount_dir)});
  mounts.push_back({.host_path = site->volumes_dir,
                    .task_path = path_in_task(plugin.stage_publish_base_dir),
                    .propagation = roles.node ? Propagation::bidirectional : Propagation::none});
  // A container's own /dev would not show a disk that is attached after its start.
  if (roles.node && view == FileView::image) mounts.push_back({.host_path = "/dev", .task_path = "/dev"});
  return offer_socket(start, path_in_task(plugin.mount_dir));
}

}  // namespace berth::client
