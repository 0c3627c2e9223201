#pragma once

#include <string>

#include "model/allocation.hpp"

// When a replacement is placed while its predecessor goes on serving, and when it may take over.
namespace berth {

// The part of the task's config that says which image it runs and how to get that, unresolved. Empty if it
// runs none.
RawJson image_settings(const Task& task);

// Whether an update of the group waits for the new images before it stops an old allocation.
bool pulls_first(const Job& job, const TaskGroup& group);

// Whether a node that runs `before` is certain to have every image that `after` starts from.
bool reuses_images(const TaskGroup& before, const TaskGroup& after);

// Why a replacement on another node cannot run beside the group's old allocation, or "" if it can.
std::string obstacle_to_surge(const TaskGroup& group);

// Whether a drain is to see the group's replacements healthy before it stops what they replace.
bool surges(const TaskGroup& group);

// False for an allocation that has no takeover to make.
bool is_ready_to_take_over(const Allocation& alloc);

}  // namespace berth
