#pragma once

#include <string>
#include <vector>

#include "shim/descriptor.hpp"
#include "shim/program/failure.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// From now on the caller's children are born in a new PID namespace. Its process 1 only reaps orphans, so
// that the task is not process 1, on which most signals have no effect. Closing the result, or dying, kills
// all that is in the namespace.
Descriptor start_pid_namespace();

// The rest are the steps by which a child of the shim becomes the task or a command in it, in their order.

// Takes on the task's standing with the out-of-memory killer, its cores and its network.
Failure share_fate(const Spec& spec);

bool make_namespaces(const Sandbox& sandbox);
bool enter_namespaces(const Sandbox& sandbox, const Descriptor& task_process);

Failure give_up_privileges(const Spec& spec);

// Returns only on failure.
Failure run_program(const Spec& spec, const std::string& program, const std::vector<std::string>& args);

}  // namespace berth::shim
