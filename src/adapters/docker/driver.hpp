#pragma once

#include <memory>
#include <string>

#include "base/result.hpp"
#include "docker/options.hpp"
#include "drivers/driver.hpp"
#include "drivers/shim_host.hpp"
#include "net/event_loop.hpp"

namespace berth::docker {

// The docker or the podman driver. It does not wait for the engine, which need not be there.
// `agent` tells this agent from all others that share the engine, and is the same after a restart.
Result<std::unique_ptr<drivers::Driver>> make_driver(Options options, drivers::ShimHost host,
                                                     const std::string& agent, net::EventLoop& loop);

}  // namespace berth::docker
