#pragma once

#include <string>

#include "cli/session.hpp"

// Following the scheduler's work as it happens, with blocking queries.
namespace berth::cli {

// How long an agent may be away before following gives up.
inline constexpr Duration max_outage = 2min;

// What a shell reports for a writer whose reader has gone. The outcome is unknown then.
inline constexpr int exit_output_closed = 141;

// Asks again for up to max_outage while the agent is away.
Result<Reply> get_despite_outages(Output& output, const Api& api, const Target& target);

enum class Follow { evaluation, through_deployment };

// exit_success, exit_not_placed, or exit_failure if the evaluation or its deployment did not succeed.
Result<int> monitor_evaluation(Session& session, const Api& api, const std::string& id, Follow follow);

// exit_success only if the deployment succeeds. A rollback is followed too, and is still a failure.
Result<int> monitor_deployment(Session& session, const Api& api, const std::string& id);

// With -detach, prints the ID alone.
Result<int> monitor_unless_detached(Session& session, const Api& api, const std::string& eval_id,
                                    Follow follow);

}  // namespace berth::cli
