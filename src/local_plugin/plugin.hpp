#pragma once

#include <memory>
#include <string>

#include "base/result.hpp"
#include "csi/plugin.hpp"
#include "model/csi_plugin.hpp"
#include "runtime/executor.hpp"

// The built-in CSI plugin: ext4 images on loop devices. An instance knows only its own node's disks.
namespace berth::local_plugin {

// The error says why this process cannot run it.
Status check_machine();

// What it says of itself when asked.
CsiInfo describe(const std::string& node_id);

// `directory` must be absolute, and is made when it is first needed.
std::unique_ptr<csi::Plugin> make_plugin(Executor& executor, const std::string& directory,
                                         const std::string& node_id);

// The same, behind the socket `directory`/run/csi.sock. The socket and gRPC start with the first call.
std::unique_ptr<csi::Plugin> make_served_plugin(Executor& executor, const std::string& directory,
                                                const std::string& node_id);

}  // namespace berth::local_plugin
