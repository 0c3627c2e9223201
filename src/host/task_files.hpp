#pragma once

#include <memory>

#include "client/directories.hpp"
#include "client/task_files.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

// `wallets` is a directory for what is remembered. Release these before the directories, so that no secret is
// written where its tmpfs has been.
std::unique_ptr<client::TaskFiles> make_task_files(const client::Directories& directories,
                                                   std::string wallets, Executor& executor);

}  // namespace berth::host
