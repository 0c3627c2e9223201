#pragma once

#include <string>

#include "model/job_finding.hpp"
#include "store/state.hpp"

// What a job's `depends_on` blocks ask, and whether they hold.
namespace berth::server {

// One for each block, in their order.
List<AwaitedJob> judge_dependencies(const store::State& state, const Job& job);

bool all_hold(const List<AwaitedJob>& awaited);

// Those that do not hold, as in: job "db" to be healthy (it has failed)
std::string describe_wait(const List<AwaitedJob>& awaited);

// Dependencies hold back only the start of a job. A version that updates running work does not wait.
bool is_under_way(const store::State& state, const std::string& job_key);

// Refuses a cycle, and a condition that the other job's kind can never meet.
Status check_dependencies(const store::State& state, const Job& job);

// For a job that is under way, and so will not wait although a dependency does not hold.
void warn_of_unheeded_dependencies(const store::State& state, const Job& job, JobFindings& findings);

}  // namespace berth::server
