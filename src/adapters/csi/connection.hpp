#pragma once

#include <memory>
#include <string>

#include "csi/plugin.hpp"
#include "runtime/executor.hpp"

namespace berth::csi_grpc {

// The plugin that listens on a Unix socket, whose path may be of any length. Nothing is dialled before the
// first call, and a call that finds no connection makes one, so the socket may come and go.
// No call is ever sent twice.
std::unique_ptr<csi::Plugin> connect(Executor& executor, std::string socket_path);

}  // namespace berth::csi_grpc
