#pragma once

#include <memory>

#include "client/directories.hpp"
#include "client/disk_transfers.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

// Both must outlive the result.
std::unique_ptr<client::DiskTransfers> make_disk_transfers(const client::Directories& directories,
                                                           Executor& executor);

}  // namespace berth::host
