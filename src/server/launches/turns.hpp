#pragma once

#include <string>

#include "server/edit.hpp"

// Which of a parent's children may run. `max_running` and `prohibit_overlap` both go by these turns.
namespace berth::server {

// Part of every commit. A child that has work to do gets a turn, in the queue if the cap is reached, and
// one whose last task has ended gives it up.
void settle_turns(Edit& edit);

// Lets the first of the parent's queued children start, if there is room. False if nothing changed.
bool admit_next_child(Edit& edit, const std::string& parent_key);

}  // namespace berth::server
