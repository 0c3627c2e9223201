#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/session.hpp"
#include "model/allocation.hpp"

// Which allocation and task a command is about.
namespace berth::cli {

inline constexpr Flag job_flag{
    "job", "", "The first argument names a job: use its newest allocation, a running one if any."};
inline constexpr Flag group_flag{"group", "name", "With -job, choose among this group's allocations."};

// From the first operand, -job and -group. With -job, it prefers one that has `task`.
Result<Allocation> choose_allocation(Session& session, std::string_view task);

// Null if none is of `group`. Either name may be empty.
const AllocationStub* best_allocation(std::span<const AllocationStub> allocs, std::string_view group,
                                      std::string_view task);

// From -task, or else the second operand. May be empty.
std::string named_task(const Session& session);

Status check_task(const Allocation& alloc, const std::string& name);

// `name` if the allocation has that task; for "", its only task.
Result<std::string> choose_task(const Allocation& alloc, const std::string& name);

}  // namespace berth::cli
