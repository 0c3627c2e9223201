#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/layout.hpp"
#include "model/deployment.hpp"

namespace berth::cli {

std::string deployment_table(std::span<const Deployment> deployments, const View& view);

// The "Deployed" section: a row for each group.
Section deployed_groups(const Deployment& deployment);

Report deployment_report(const Deployment& deployment, const View& view);

// A line for each thing that a reader of a log would want to know has changed. `before` may be empty.
std::vector<std::string> deployment_changes(const Deployment& before, const Deployment& after);

}  // namespace berth::cli
