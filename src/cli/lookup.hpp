#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/api.hpp"
#include "model/allocation.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/job.hpp"
#include "model/namespace.hpp"
#include "model/node.hpp"
#include "model/node_pool.hpp"

// From what the user typed to one object. An exact match wins over longer IDs. If several match, the
// error lists them.
namespace berth::cli {

Result<Fetched<Job>> find_job(const Api& api, const std::string& prefix);
Result<Fetched<Allocation>> find_allocation(const Api& api, const std::string& prefix);
Result<Fetched<Node>> find_node(const Api& api, const std::string& prefix);
Result<Fetched<Evaluation>> find_evaluation(const Api& api, const std::string& prefix);
Result<Fetched<Deployment>> find_deployment(const Api& api, const std::string& prefix);
Result<Fetched<Namespace>> find_namespace(const Api& api, const std::string& prefix);
Result<Fetched<NodePool>> find_node_pool(const Api& api, const std::string& prefix);

// The API takes whole bytes of a UUID, so this drops an odd digit. Nothing if no UUID starts so.
std::optional<std::string> whole_byte_prefix(std::string_view prefix);

// ` in namespace "dev"`, or "" when all are searched.
std::string where_searched(const Api& api);

}  // namespace berth::cli
