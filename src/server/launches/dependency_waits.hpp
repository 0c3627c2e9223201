#pragma once

#include "server/edit.hpp"

// Holding a job back for its `depends_on` blocks, and letting it go.
namespace berth::server {

// Part of every commit: a new version of a job that is not under way waits for what it depends on.
void settle_dependency_waits(Edit& edit);

// For a job that has been held back. Judges its dependencies anew, and evaluates it if nothing is left to
// wait for.
void start_unless_held_back(Edit& edit, const Job& job);

}  // namespace berth::server
