#include "client/task_events.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/random.hpp"

namespace berth::client {
namespace {

std::string bounded(const std::string& text) {
  return text.size() <= max_event_text_bytes ? text : text.substr(0, max_event_text_bytes) + "...";
}

TaskEvent plain(std::string type, std::string display_message) {
  return {.type = std::move(type), .display_message = std::move(display_message)};
}

// An event that carries one text, under `key` in its details and in a field of its own.
template <class Text>
TaskEvent with_text(std::string type, const char* key, Text TaskEvent::* field, const std::string& text) {
  TaskEvent event = plain(std::move(type), bounded(text));
  event.*field = event.details[key] = event.display_message;
  return event;
}

TaskEvent terminated(int exit_code, int signal) {
  TaskEvent event = plain("Terminated", fmt::format("Exit Code: {}", exit_code));
  if (signal != 0) event.display_message += fmt::format(", Signal: {}", signal);
  event.exit_code = exit_code;
  event.signal = signal;
  event.details = {
      {"exit_code", std::to_string(exit_code)}, {"signal", std::to_string(signal)}, {"oom_killed", "false"}};
  return event;
}

TaskEvent failing(TaskEvent event) {
  event.fails_task = true;
  event.details["fails_task"] = "true";
  return event;
}

}  // namespace

void add_event(TaskState& state, TaskEvent event, Timestamp time) {
  event.time = time;
  if (event.fails_task) state.failed = true;
  state.events.push_back(std::move(event));
  if (state.events.size() > max_task_events) state.events.erase(state.events.begin());
}

namespace events {

TaskEvent received() {
  return plain("Received", "The node has received the task");
}

TaskEvent building_directory() {
  return with_text("Task Setup", "message", &TaskEvent::message, "Preparing the task's directory");
}

TaskEvent disk_handover(const std::string& message) {
  return with_text("Ephemeral Disk", "message", &TaskEvent::message, message);
}

TaskEvent pulling_first(const std::string& incumbent) {
  return with_text("Takeover", "message", &TaskEvent::message,
                   fmt::format("Allocation {} keeps running until the image is here", incumbent));
}

TaskEvent waiting_for_writer(const std::string& volume, const std::string& alloc_id) {
  return with_text("Host Volume", "message", &TaskEvent::message,
                   fmt::format("Waiting for allocation {} to stop, since volume {} allows one writer",
                               short_id(alloc_id), quote(volume)));
}

TaskEvent waiting_for_volume(const std::string& message) {
  return with_text("CSI Volume", "message", &TaskEvent::message, message);
}

TaskEvent volume_ailing(const std::string& volume, const std::string& ailment) {
  return with_text("CSI Volume", "message", &TaskEvent::message,
                   fmt::format("Volume {}: {}", quote(volume), ailment));
}

TaskEvent volume_revoked() {
  return plain("CSI Volume",
               "The node was fenced, so the task is killed at once: its volume may be in use elsewhere");
}

TaskEvent waiting_for_room() {
  return plain("Task Setup", "Waiting for the allocations that make room for this one to stop");
}

TaskEvent cut_off() {
  return plain("Disconnected", "No server has answered for stop_on_client_after, so the node stops the task");
}

TaskEvent lease_lapsed() {
  return plain(
      "Lease Expired",
      "Neither a server nor the node's vouchers have answered, so the task stops: its volume may move");
}

TaskEvent frozen() {
  return plain("Frozen", "The task still ran after the node's lease had run out, so its shim froze it");
}

TaskEvent reconnected() {
  return plain("Reconnected", "The node has reached a server again");
}

TaskEvent downloading_artifacts() {
  return plain("Downloading Artifacts", "The node is downloading the task's artifacts");
}

TaskEvent started() {
  return plain("Started", "The task has started");
}

TaskEvent exited(int exit_code, int signal, bool out_of_memory) {
  TaskEvent event = terminated(exit_code, signal);
  if (!out_of_memory) return event;
  event.details["oom_killed"] = "true";
  event.details["exit_message"] = event.message = "OOM Killed";
  event.display_message += ". OOM Killed: the task ran out of memory; raise its resources.memory";
  return event;
}

TaskEvent vanished(const std::string& why) {
  TaskEvent event = terminated(-1, 0);
  event.display_message = fmt::format("The exit code is unknown: {}. None of its processes is left", why);
  event.details["exit_message"] = event.message = why;
  return event;
}

TaskEvent setup_failure(const Error& error) {
  if (error.kind == ErrorKind::invalid) {
    return with_text("Failed Validation", "validation_error", &TaskEvent::validation_error, error.message);
  }
  return with_text("Setup Failure", "setup_error", &TaskEvent::setup_error, error.message);
}

TaskEvent artifact_failure(const Error& error) {
  return with_text("Failed Artifact Download", "download_error", &TaskEvent::download_error, error.message);
}

TaskEvent driver_progress(const std::string& message, const StringMap& details) {
  TaskEvent event = with_text("Driver", "driver_message", &TaskEvent::driver_message, message);
  event.details.insert(details.begin(), details.end());
  return event;
}

TaskEvent driver_failure(const std::string& why) {
  return with_text("Driver Failure", "driver_error", &TaskEvent::driver_error, why);
}

TaskEvent restore_failed() {
  return failing(plain("Failed Restoring Task", "The node has lost its record of the task and has ended it"));
}

TaskEvent restarting(const std::string& reason, Duration delay) {
  TaskEvent event = with_text("Restarting", "restart_reason", &TaskEvent::restart_reason, reason);
  const Duration rounded =
      std::chrono::round<std::chrono::milliseconds>(std::min<Duration>(delay, 24h * 365));
  event.display_message +=
      delay > 0s ? "; starting again in " + format_duration(rounded) : "; starting again";
  event.start_delay = delay;
  event.details["start_delay"] = std::to_string(delay.count());
  return event;
}

TaskEvent not_restarting(const std::string& reason) {
  return failing(with_text("Not Restarting", "restart_reason", &TaskEvent::restart_reason, reason));
}

TaskEvent restart_signaled(const std::string& reason) {
  return with_text("Restart Signaled", "restart_reason", &TaskEvent::restart_reason, reason);
}

TaskEvent signaling(const std::string& signal_name, const std::string& reason) {
  TaskEvent event = with_text("Signaling", "signal", &TaskEvent::task_signal, signal_name);
  event.display_message = "Sending " + signal_name;
  if (reason.empty()) return event;
  event.task_signal_reason = event.details["task_signal_reason"] = bounded(reason);
  event.display_message = fmt::format("{}; sending {}", event.task_signal_reason.view(), signal_name);
  return event;
}

TaskEvent template_lacks(const std::string& destination, const std::string& lookups, bool has_file) {
  return with_text("Template", "message", &TaskEvent::message,
                   fmt::format("Missing: {}. The template {} {}", lookups, quote(destination),
                               has_file ? "stays as it is meanwhile" : "waits for that"));
}

TaskEvent template_outdated(const std::string& destination, const std::string& fault) {
  return with_text("Template", "message", &TaskEvent::message,
                   fmt::format("The template {} stays as it is: {}", quote(destination), fault));
}

TaskEvent template_failure(const Error& error) {
  return with_text("Template", "setup_error", &TaskEvent::setup_error, "Template failed: " + error.message);
}

TaskEvent variable_lacking(const std::string& reference, const std::string& field,
                           const std::vector<std::string>& templates) {
  std::vector<std::string> quoted;
  std::ranges::transform(templates, std::back_inserter(quoted), [](const auto& name) { return quote(name); });
  return with_text("Template", "message", &TaskEvent::message,
                   fmt::format("Waiting for the template {} to set {}, which {} needs", join(quoted, " or "),
                               reference, field));
}

TaskEvent script_ran(const std::string& command) {
  return with_text("Task hook message", "message", &TaskEvent::message,
                   fmt::format("A template has changed, and its script {} has run", quote(command)));
}

TaskEvent script_failed(const std::string& command, const std::string& why, bool fails_task) {
  const TaskEvent event =
      with_text("Task hook failed", "message", &TaskEvent::message,
                fmt::format("A template has changed, and its script {} has failed: {}", quote(command), why));
  return fails_task ? failing(event) : event;
}

TaskEvent identity_trouble(const std::string& message) {
  return with_text("Identity", "message", &TaskEvent::message, message);
}

TaskEvent vault_trouble(const std::string& message) {
  return with_text("Vault", "message", &TaskEvent::message, message);
}

TaskEvent sibling_failed(const std::string& sibling) {
  TaskEvent event = with_text("Sibling Task Failed", "failed_sibling", &TaskEvent::failed_sibling, sibling);
  event.display_message = fmt::format("Stopping, since the task {} has failed", quote(sibling));
  return event;
}

TaskEvent leader_dead() {
  return plain("Leader Task Dead", "Stopping, since the group's leader has ended");
}

TaskEvent main_tasks_dead() {
  return plain("Main Tasks Dead", "Stopping, since only sidecars are left");
}

TaskEvent waiting_for_shutdown_delay(Duration delay) {
  return plain("Waiting for shutdown delay",
               fmt::format("Waiting out a shutdown_delay of {}", format_duration(delay)));
}

TaskEvent killing(Duration timeout) {
  TaskEvent event = plain(
      "Killing", fmt::format("Asking the task to stop; it is killed after {}", format_duration(timeout)));
  event.kill_timeout = timeout;
  event.details["kill_timeout"] = format_duration(timeout);
  return event;
}

TaskEvent killed() {
  return plain("Killed", "The task has been stopped");
}

TaskEvent not_registered(const std::string& service, const std::string& why) {
  return with_text("Service", "message", &TaskEvent::message,
                   fmt::format("The service {} is not registered: {}", quote(service), why));
}

TaskEvent check_restart(const std::string& service, const std::string& check, const std::string& output) {
  return restart_signaled(fmt::format("The check {} of the service {} is unhealthy{}{}", quote(check),
                                      quote(service), output.empty() ? "" : ": ", output));
}

TaskEvent unhealthy(const std::string& why) {
  return with_text("Alloc Unhealthy", "message", &TaskEvent::message, why);
}

TaskEvent plugin_unhealthy(const std::string& plugin_id, Duration health_timeout, const std::string& why) {
  return with_text("Plugin became unhealthy", "message", &TaskEvent::message,
                   fmt::format("The CSI plugin {} was not ready within its health_timeout of {}: {}",
                               quote(plugin_id), format_duration(health_timeout), why));
}

}  // namespace events
}  // namespace berth::client
