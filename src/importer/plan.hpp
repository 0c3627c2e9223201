#pragma once

#include "importer/step.hpp"

// Two inventories in, a plan out.
namespace berth::importer {

Plan plan_settings(const Settings& nomad, const Settings& berth, const Options& options);

// Jobs come first, so that they are submitted while what is known of their volumes is fresh. What waits for
// a plugin or a volume `follows`, and a later plan has it. Fails if `options` names what Nomad does not have.
Result<Plan> plan_workloads(const Workloads& nomad, const Workloads& berth, const Options& options);

}  // namespace berth::importer
