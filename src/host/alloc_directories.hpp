#pragma once

#include <memory>
#include <string>

#include "base/result.hpp"
#include "client/directories.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

// Allocation directories under `alloc_dir`, which is created if it is missing.
Result<std::unique_ptr<client::Directories>> open_alloc_directories(const std::string& alloc_dir,
                                                                    Executor& executor);

}  // namespace berth::host
