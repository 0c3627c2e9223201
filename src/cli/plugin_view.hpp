#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/allocation.hpp"
#include "model/plugin_status.hpp"

namespace berth::cli {

std::string plugin_table(std::span<const CsiPluginStub> plugins, const View& view);
std::string plugin_facts(const CsiPluginStub& plugin);
Report plugin_report(const CsiPluginStub& plugin, const CsiPluginInstances& instances,
                     std::span<const AllocationStub> allocs, const View& view);

// For a node's status: "ebs,nfs (starting)".
std::string plugin_names(const Map<CsiInfo>& plugins);

}  // namespace berth::cli
