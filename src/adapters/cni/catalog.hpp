#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cni/network_list.hpp"
#include "cni/options.hpp"
#include "runtime/poller.hpp"

// Which plugins and networks this machine has.
namespace berth::cni {

// The first of that name in `directories`, which are as in PATH; or "".
std::string find_program(const std::string& directories, const std::string& name);

// By mode: "none", "bridge" and "cni/NAME". A network that cannot work is left out, and the log says why.
using Catalog = std::map<std::string, NetworkList>;
Catalog find_networks(const Options& options);

// Asks each plugin for its version, one at a time.
class VersionProbe {
 public:
  // `done` runs later, with the node's plugins.cni.version.* attributes.
  VersionProbe(Executor& executor, Poller& poller, const std::string& plugin_path,
               std::function<void(StringMap)> done);

 private:
  void ask_next();

  Executor& executor_;
  Poller& poller_;
  std::function<void(StringMap)> done_;
  std::map<std::string, std::string> paths_left_;  // By name.
  StringMap attributes_;
  Subscription step_;
};

}  // namespace berth::cni
