#pragma once

#include <memory>
#include <vector>

#include "agent/surroundings.hpp"
#include "base/result.hpp"
#include "drivers/driver.hpp"
#include "drivers/shim_host.hpp"

namespace berth::agent {

// raw_exec, exec, java and qemu. Each keeps its runs in the client's state directory, under its own name.
Result<std::vector<std::unique_ptr<drivers::Driver>>> make_process_drivers(const Surroundings& around,
                                                                           const drivers::ShimHost& host);

}  // namespace berth::agent
