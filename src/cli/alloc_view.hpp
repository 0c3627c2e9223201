#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "cli/usage_view.hpp"
#include "model/allocation.hpp"
#include "model/requests.hpp"

namespace berth::cli {

std::string allocation_table(std::span<const AllocationStub> allocs, const View& view);

Report allocation_report(const Allocation& alloc, const View& view, const AllocUsage& usage = {});
Report short_allocation_report(const Allocation& alloc, const View& view);

// A line for each task that failed or was restarted, with the event that best says why.
std::vector<std::string> task_troubles(const AllocationStub& alloc, const View& view);

// A line for each of the first few allocations that cannot start for want of a CSI volume, with the reason.
std::vector<std::string> volume_waits(std::span<const AllocationStub> allocs, const View& view);

struct FileColumns {
  bool exact_sizes = false;
  bool content_type = false;
};
std::string file_table(std::span<const FileInfo> files, FileColumns columns);

}  // namespace berth::cli
