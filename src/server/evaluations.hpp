#pragma once

#include <string>

#include "server/edit.hpp"

namespace berth::server {

// A pending evaluation of the job, not yet stored.
Evaluation draft_evaluation(Edit& edit, const Job& job, Trigger trigger);

// One of the job's evaluations that is about to run, or null.
Ref<Evaluation> due_evaluation(const store::State& state, const std::string& job_key);

// Stores the draft, unless its job has one that is due anyway: an evaluation looks at the whole job,
// so one is enough. Returns the ID of whichever will run.
std::string ensure_evaluation(Edit& edit, Evaluation draft);

// Runs the scheduler for a pending or blocked evaluation and stores the outcome. A blocked one that
// still finds no room changes nothing.
void run_evaluation(const Context& context, const Evaluation& eval);

}  // namespace berth::server
