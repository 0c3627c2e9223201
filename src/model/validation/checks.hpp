#pragma once

#include "model/job.hpp"
#include "model/validation/report.hpp"

// The parts of validate_job(), one source file for each subject. Every `report` is that of the job,
// group or task which holds the blocks to be checked.
namespace berth::validation {

// placement.cpp
enum class ConstraintLevel { job_or_group, task, device };
void check_constraints(const Report& report, const List<Constraint>& constraints, ConstraintLevel level);
void check_affinities(const Report& report, const List<Affinity>& affinities, const Job& job);
void check_spreads(const Report& report, const List<Spread>& spreads, const Job& job);

// launches.cpp
void check_launch(const Report& report, const Job& job);

// policies.cpp
void check_restart(const Report& report, const RestartPolicy& policy);
void check_group_policies(const Report& report, const TaskGroup& group, const Job& job);
void check_scaling_limits(const Report& report, const ScalingPolicy& policy);

// networks.cpp
void check_networks(const Report& report, const TaskGroup& group);

// volumes.cpp
void check_volumes(const Report& report, const TaskGroup& group, const Job& job);
void check_task_volumes(const Report& report, const Task& task, const TaskGroup& group);

// services.cpp
void check_services(const Report& report, const TaskGroup& group);

// tasks.cpp
void check_task(const Report& report, const Task& task, const TaskGroup& group, const Job& job);

// task_inputs.cpp
void check_task_inputs(const Report& report, const Task& task);

// driver_config.cpp
void check_driver_config(const Report& report, const Task& task);

}  // namespace berth::validation
