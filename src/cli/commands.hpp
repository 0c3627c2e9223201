#pragma once

#include <vector>

#include "cli/command.hpp"

// Each file's share of built_in_commands().
namespace berth::cli {

std::vector<Command> agent_info_commands();
std::vector<Command> agent_watch_commands();
std::vector<Command> acl_policy_commands();
std::vector<Command> acl_role_commands();
std::vector<Command> acl_token_commands();
std::vector<Command> alloc_commands();
std::vector<Command> alloc_file_commands();
std::vector<Command> backup_commands();
std::vector<Command> deployment_commands();
std::vector<Command> eval_commands();
std::vector<Command> exec_commands();
std::vector<Command> format_commands();
std::vector<Command> import_commands();
std::vector<Command> job_commands();
std::vector<Command> job_history_commands();
std::vector<Command> job_init_commands();
std::vector<Command> job_plan_commands();
std::vector<Command> job_restart_commands();
std::vector<Command> job_rollout_commands();
std::vector<Command> job_launch_commands();
std::vector<Command> job_submit_commands();
std::vector<Command> keyring_commands();
std::vector<Command> namespace_commands();
std::vector<Command> node_commands();
std::vector<Command> node_drain_commands();
std::vector<Command> node_meta_commands();
std::vector<Command> node_pool_commands();
std::vector<Command> plugin_commands();
std::vector<Command> raw_request_commands();
std::vector<Command> scaling_commands();
std::vector<Command> scheduler_commands();
std::vector<Command> server_commands();
std::vector<Command> service_commands();
std::vector<Command> snapshot_commands();
std::vector<Command> status_commands();
std::vector<Command> system_commands();
std::vector<Command> variable_commands();
std::vector<Command> variable_lock_commands();
std::vector<Command> tls_commands();
std::vector<Command> ui_commands();
std::vector<Command> volume_commands();
std::vector<Command> why_commands();

}  // namespace berth::cli
