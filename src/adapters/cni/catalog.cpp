#include "cni/catalog.hpp"

#include <utility>

#include "base/log.hpp"
#include "host/record_files.hpp"
#include "model/network_rules.hpp"

namespace berth::cni {
namespace {

Status check_plugins(const NetworkList& network, const Options& options) {
  for (const Plugin& plugin : network.plugins) {
    for (const std::string& name : {plugin.type, plugin.ipam}) {
      if (name.empty() || !find_program(options.plugin_path, name).empty()) continue;
      return not_found("the CNI plugin {} is not in client.cni_path ({})", quote(name), options.plugin_path);
    }
  }
  return {};
}

Status add_from_file(Catalog& catalog, const std::string& path, const Options& options) {
  const Result<std::string> text = host::read_record(path);
  if (!text) return text.error();
  const Result<NetworkList> network = parse_network_list(*text);
  if (!network) return network.error();
  if (Status complete = check_plugins(*network, options); !complete) return complete;
  if (catalog.emplace(std::string(cni_mode_prefix) + network->name, *network).second) return {};
  return invalid("an earlier file also names its network {}", quote(network->name));
}

}  // namespace

std::string find_program(const std::string& directories, const std::string& name) {
  for (const std::string_view directory : split(directories, ':')) {
    std::string path = fmt::format("{}/{}", directory, name);
    if (!directory.empty() && host::is_executable_file(path)) return path;
  }
  return "";
}

Catalog find_networks(const Options& options) {
  Catalog catalog{{"none", {}}};
  NetworkList bridge = bridge_network(options.bridge);
  if (const Status complete = check_plugins(bridge, options)) {
    catalog["bridge"] = std::move(bridge);
  } else {
    log::info("this node offers no bridge network: {}", complete.error().message);
  }
  for (const std::string& name : host::names_in(options.config_dir)) {
    if (!name.ends_with(".conflist") && !name.ends_with(".conf") && !name.ends_with(".json")) continue;
    const std::string path = options.config_dir + "/" + name;
    const Status added = add_from_file(catalog, path, options);
    if (!added) log::warn("the network in {} is not offered: {}", quote(path), added.error().message);
  }
  return catalog;
}

VersionProbe::VersionProbe(Executor& executor, Poller& poller, const std::string& plugin_path,
                           std::function<void(StringMap)> done)
    : executor_(executor), poller_(poller), done_(std::move(done)) {
  for (const std::string_view directory : split(plugin_path, ':')) {
    for (const std::string& name : host::names_in(std::string(directory))) {
      const std::string path = fmt::format("{}/{}", directory, name);
      if (host::is_executable_file(path)) paths_left_.emplace(name, path);
    }
  }
  step_ = executor_.after(0s, [this] { ask_next(); });
}

void VersionProbe::ask_next() {
  if (paths_left_.empty()) return done_(std::move(attributes_));
  const auto plugin = paths_left_.extract(paths_left_.begin());
  const auto answered = [this, name = plugin.key()](const Result<host::ProgramEnd>& end) {
    if (end && end->succeeded()) {
      attributes_["plugins.cni.version." + name] = parse_plugin_version(end->errors + end->output);
    }
    ask_next();
  };
  step_ = host::run_program(executor_, poller_, {.argv = {plugin.mapped()}, .timeout = 5s}, answered);
}

}  // namespace berth::cni
