#pragma once

#include <string>

#include "cli/session.hpp"

// Each noun's status of one thing, by ID or prefix, for `berth status` to choose among.
namespace berth::cli {

Result<int> list_jobs(Session& session);

Result<int> show_allocation(Session& session, const std::string& prefix);
Result<int> show_csi_volume(Session& session, const std::string& prefix);
Result<int> show_deployment(Session& session, const std::string& prefix);
Result<int> show_evaluation(Session& session, const std::string& prefix);
Result<int> show_job(Session& session, const std::string& prefix);
Result<int> show_namespace(Session& session, const std::string& prefix);
Result<int> show_node(Session& session, const std::string& prefix);

}  // namespace berth::cli
