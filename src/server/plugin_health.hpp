#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/state.hpp"

// How a CSI plugin stands. None of it is stored, so none of it can drift. Each function
// depends on the tables of nodes, jobs and allocations.
namespace berth::server {

struct PluginCounts {
  int controllers_healthy = 0;
  int controllers_expected = 0;
  int nodes_healthy = 0;
  int nodes_expected = 0;
  bool operator==(const PluginCounts&) const = default;
};
BOOST_DESCRIBE_STRUCT(PluginCounts, (),
                      (controllers_healthy, controllers_expected, nodes_healthy, nodes_expected))

// A group is expected as often as its `count` says. One of a system job is expected on each ready node where
// it is meant to run, failed or not, and a built-in plugin on each ready node that has it.
PluginCounts count_plugin(const store::State& state, const std::string& plugin_id);

// The same for every stored plugin, by ID, in one walk.
std::map<std::string, PluginCounts> count_plugins(const store::State& state);

// The instance as it is to be shown: on a node that is down it is not healthy, whatever it said last.
CsiInfo as_seen(const Node& node, CsiInfo info);

// Those that run the plugin or are to, and for each such job those that failed and have not been replaced.
std::vector<Ref<Allocation>> allocations_of_plugin(const store::State& state, const std::string& plugin_id);

}  // namespace berth::server
