#pragma once

#include <string>

#include "client/interpolation.hpp"
#include "client/settings.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// The agent's environment without what the deny list names.
StringMap inheritable_environment(StringMap host_environment, const Settings& settings);

// The NOMAD_ variables and the task's `env`, with references resolved. `outer` holds the node's
// variables and the inherited environment; the result does not repeat those.
StringMap task_environment(const Allocation& alloc, const Task& task, const std::string& alloc_root,
                           const Settings& settings, const Variables& outer);

}  // namespace berth::client
