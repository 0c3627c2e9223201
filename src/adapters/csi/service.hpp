#pragma once

#include <filesystem>

#include "base/result.hpp"
#include "csi/plugin.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"

namespace berth::csi_grpc {

// Has `plugin` answer the calls to a new Unix socket, which replaces any old one, until the subscription
// ends. Whoever can enter the socket's directory can call. The directory's path may be of any length.
Result<Subscription> serve(Executor& executor, const std::filesystem::path& socket_path, csi::Plugin& plugin);

}  // namespace berth::csi_grpc
