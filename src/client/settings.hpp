#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "client/supply/settings.hpp"

namespace berth::client {

struct Settings {
  std::vector<std::string> servers;  // host:port
  std::string region = "global";
  bool is_beside_server = false;  // Its agent is a server too.

  // Ended allocations are deleted, oldest first, while the node holds more than this many in all.
  int gc_max_allocs = 50;
  // Likewise while their file system is fuller than either of these, in percent.
  double gc_disk_usage_threshold = 80;
  double gc_inode_usage_threshold = 70;
  Duration gc_interval = 1min;

  Duration max_kill_timeout = 30s;
  std::string cgroup_parent = "berth.slice";  // Relative to the root of a hierarchy.

  // Whether a port that is mapped into an allocation's network answers on every address of the node.
  bool map_ports_on_all_addresses = true;

  // Variables of the agent's environment that tasks do not inherit.
  std::vector<std::string> env_denylist = {"AWS_ACCESS_KEY_ID",
                                           "AWS_METADATA_URL",
                                           "AWS_SECRET_ACCESS_KEY",
                                           "AWS_SESSION_TOKEN",
                                           "BERTH_TOKEN",
                                           "CONSUL_HTTP_AUTH",
                                           "CONSUL_HTTP_TOKEN",
                                           "CONSUL_HTTP_TOKEN_FILE",
                                           "CONSUL_LICENSE",
                                           "CONSUL_LICENSE_PATH",
                                           "CONSUL_TOKEN",
                                           "GOOGLE_APPLICATION_CREDENTIALS",
                                           "GOOGLE_OAUTH_ACCESS_TOKEN",
                                           "NOMAD_LICENSE",
                                           "NOMAD_LICENSE_PATH",
                                           "NOMAD_TOKEN",
                                           "VAULT_LICENSE",
                                           "VAULT_LICENSE_PATH",
                                           "VAULT_TOKEN"};

  // Tasks of the checked drivers may not name these as their `user`.
  std::vector<std::string> user_denylist = {"root", "Administrator"};
  std::vector<std::string> user_checked_drivers = {"exec", "qemu", "java"};

  TemplateSettings templates;
};

}  // namespace berth::client
