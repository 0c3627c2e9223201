#pragma once

#include <string>

#include "server/edit.hpp"

// The servers' records of CSI plugins.
namespace berth::server {

// Makes and updates the records of the plugins that the edit's nodes and jobs name.
void settle_plugins(Edit& edit);

// Whether the job's tasks are meant to be running.
bool is_live(const Job& job);

// Whether a node, a live job, a volume or an attachment names the plugin.
bool is_plugin_in_use(const store::State& state, const std::string& plugin_id);

}  // namespace berth::server
