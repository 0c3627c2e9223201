#pragma once

#include <string>

#include "base/result.hpp"

namespace berth::cni {

struct BridgeOptions {
  std::string name = "nomad";
  std::string subnet = "172.26.64.0/20";
  std::string subnet_ipv6;
  bool hairpin = false;
};

struct Options {
  std::string plugin_path = "/opt/cni/bin:/usr/lib/cni:/usr/libexec/cni";  // Directories, as in PATH.
  std::string config_dir = "/opt/cni/config";
  BridgeOptions bridge;

  std::string state_dir;  // This agent's own. What it lists is all that the agent ever removes.
  std::string namespace_dir = "/run/netns";
  std::string boot_id;
};

// Errors name the agent's settings.
Status validate(const BridgeOptions& bridge);

}  // namespace berth::cni
