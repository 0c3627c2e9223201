#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "model/task_state.hpp"

namespace berth::client {

inline constexpr size_t max_task_events = 10;
inline constexpr size_t max_event_text_bytes = 2048;

// Drops the oldest to make room. An event that fails the task marks it as failed.
void add_event(TaskState& state, TaskEvent event, Timestamp time);

// Types and the keys of `details` are Nomad's, since programs match on them.
namespace events {

TaskEvent received();
TaskEvent building_directory();
TaskEvent disk_handover(const std::string& message);                                   // Berth's own.
TaskEvent waiting_for_writer(const std::string& volume, const std::string& alloc_id);  // Berth's own.
TaskEvent waiting_for_volume(const std::string& message);  // Berth's own, like the next two.
TaskEvent volume_ailing(const std::string& volume, const std::string& ailment);
TaskEvent volume_revoked();
TaskEvent pulling_first(const std::string& incumbent);  // Berth's own.
TaskEvent waiting_for_room();                           // Berth's own, like the next.
TaskEvent cut_off();
TaskEvent lease_lapsed();
TaskEvent frozen();
TaskEvent reconnected();
TaskEvent downloading_artifacts();
TaskEvent started();
TaskEvent exited(int exit_code, int signal, bool out_of_memory);
TaskEvent vanished(const std::string& why);

TaskEvent setup_failure(const Error& error);
TaskEvent artifact_failure(const Error& error);
TaskEvent driver_progress(const std::string& message, const StringMap& details);
TaskEvent driver_failure(const std::string& why);
TaskEvent restore_failed();

TaskEvent restarting(const std::string& reason, Duration delay);
TaskEvent not_restarting(const std::string& reason);
TaskEvent restart_signaled(const std::string& reason);
TaskEvent signaling(const std::string& signal_name, const std::string& reason = "");

TaskEvent template_lacks(const std::string& destination, const std::string& lookups, bool has_file);
TaskEvent template_outdated(const std::string& destination, const std::string& fault);
TaskEvent template_failure(const Error& error);
TaskEvent variable_lacking(const std::string& reference, const std::string& field,
                           const std::vector<std::string>& templates);
TaskEvent script_ran(const std::string& command);
TaskEvent script_failed(const std::string& command, const std::string& why, bool fails_task);
TaskEvent identity_trouble(const std::string& message);  // Berth's own, like the next.
TaskEvent vault_trouble(const std::string& message);

TaskEvent sibling_failed(const std::string& sibling);
TaskEvent leader_dead();
TaskEvent main_tasks_dead();
TaskEvent waiting_for_shutdown_delay(Duration delay);
TaskEvent killing(Duration timeout);
TaskEvent killed();

TaskEvent not_registered(const std::string& service, const std::string& why);  // Berth's own.
TaskEvent check_restart(const std::string& service, const std::string& check, const std::string& output);
TaskEvent unhealthy(const std::string& why);
TaskEvent plugin_unhealthy(const std::string& plugin_id, Duration health_timeout, const std::string& why);

}  // namespace events
}  // namespace berth::client
