#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shim/sandbox.hpp"

// What the agent and a shim say to each other. A shim outlives upgrades of the agent, so names here
// never change.
//
// The agent binds the run's socket and starts the shim with it, so from then on a refused connection
// proves that the shim is gone. Each connection is sent the RunRecord, and again when that changes.
namespace berth::shim {

inline constexpr int64_t format_version = 1;
// A shim ignores fields that it does not know, so this rises with each that must be obeyed. Version 2 has
// the sandbox, networks and containers. Older ones are accepted, since the shim may be upgraded first.
inline constexpr int64_t spec_version = 3;
// Version 3 has leases. A task without one does not ask for it.
inline constexpr int64_t spec_version_without_lease = 2;

// The descriptors with which a shim starts.
inline constexpr int spec_fd = 3;
inline constexpr int listener_fd = 4;

// What to run. It holds the task's secrets, so it travels in memory and is never stored.
struct Spec {
  int64_t format = spec_version_without_lease;
  std::string record_path;
  std::string boot_id;

  std::string program;
  std::vector<std::string> search_path;  // Where a program with no slash in its name is sought.
  std::vector<std::string> args;         // From argv[0] on.
  std::vector<std::string> env;
  std::string work_dir;
  int64_t uid = -1;  // Negative to stay the agent's user.
  int64_t gid = -1;
  std::vector<int64_t> groups;
  int64_t oom_score_adj = 0;
  int64_t max_open_files = 0;     // The soft limit. Zero keeps the agent's.
  std::vector<int64_t> cores;     // Empty for any.
  std::string network_namespace;  // Its file. Empty to stay in the agent's.
  Sandbox sandbox;

  // If set, a stop first tries to send `stop_request` to this socket in place of the signal.
  std::string stop_socket;
  std::string stop_request;
  int64_t refuses_commands = 0;

  // In place of a program: a container that has been created, which the shim has its engine start.
  std::string container_id;
  int64_t container_tty = 0;
  std::string engine_socket;

  std::string alloc_root;  // Logs go to alloc/logs below it.
  std::string task;
  int64_t max_log_files = 0;  // Zero discards the output.
  int64_t max_log_bytes = 0;

  std::string shim_unified_cgroup;
  std::vector<std::string> shim_legacy_cgroups;
  std::string task_unified_cgroup;
  std::vector<std::string> task_legacy_cgroups;
  std::string kill_switch;  // A cgroup.kill file that concerns this run alone, if there is one.
  std::string oom_counter;  // The cgroup's file with an "oom_kill" line, if there is one.

  std::string lease_path;                   // If set, the task is frozen when that LeaseNote says so,
  std::vector<std::string> leased_volumes;  // and these are synced.

  static void fields(auto& self, auto&& visit) {
    visit("format", self.format);
    visit("record_path", self.record_path);
    visit("boot_id", self.boot_id);
    visit("program", self.program);
    visit("search_path", self.search_path);
    visit("arg", self.args);
    visit("env", self.env);
    visit("work_dir", self.work_dir);
    visit("uid", self.uid);
    visit("gid", self.gid);
    visit("group", self.groups);
    visit("oom_score_adj", self.oom_score_adj);
    visit("max_open_files", self.max_open_files);
    visit("core", self.cores);
    visit("network_namespace", self.network_namespace);
    Sandbox::fields(self.sandbox, visit);
    visit("stop_socket", self.stop_socket);
    visit("stop_request", self.stop_request);
    visit("refuses_commands", self.refuses_commands);
    visit("container_id", self.container_id);
    visit("container_tty", self.container_tty);
    visit("engine_socket", self.engine_socket);
    visit("alloc_root", self.alloc_root);
    visit("task", self.task);
    visit("max_log_files", self.max_log_files);
    visit("max_log_bytes", self.max_log_bytes);
    visit("shim_unified_cgroup", self.shim_unified_cgroup);
    visit("shim_legacy_cgroup", self.shim_legacy_cgroups);
    visit("task_unified_cgroup", self.task_unified_cgroup);
    visit("task_legacy_cgroup", self.task_legacy_cgroups);
    visit("kill_switch", self.kill_switch);
    visit("oom_counter", self.oom_counter);
    visit("lease_path", self.lease_path);
    visit("leased_volume", self.leased_volumes);
  }
};

inline constexpr size_t max_command_bytes = 256;

struct Command {
  static constexpr std::string_view signal_verb = "signal";
  static constexpr std::string_view stop_verb = "stop";
  // Comes with two descriptors: a file that holds an ExecRequest, and a socket for the ExecReports.
  static constexpr std::string_view exec_verb = "exec";

  std::string verb;
  int64_t signal = 0;
  int64_t timeout_ms = 0;

  static void fields(auto& self, auto&& visit) {
    visit("verb", self.verb);
    visit("signal", self.signal);
    visit("timeout_ms", self.timeout_ms);
  }
};

// A further program to run inside the task. Hanging up on its reports kills it.
struct ExecRequest {
  std::vector<std::string> args;
  int64_t terminal = 0;

  static void fields(auto& self, auto&& visit) {
    visit("arg", self.args);
    visit("terminal", self.terminal);
  }
};

// One carries the program's terminal, or its three pipes. The last has `exit_code` or `failed_step`.
struct ExecReport {
  int64_t exit_code = -1;
  std::string failed_step;
  int64_t error_number = 0;

  static void fields(auto& self, auto&& visit) {
    visit("exit_code", self.exit_code);
    visit("failed_step", self.failed_step);
    visit("error_number", self.error_number);
  }
};

// What a shim was doing when a start failed.
namespace step {
inline constexpr std::string_view spec = "spec";
inline constexpr std::string_view record = "record";
inline constexpr std::string_view lease = "lease";
inline constexpr std::string_view logs = "logs";
inline constexpr std::string_view fork = "fork";
inline constexpr std::string_view cgroup = "cgroup";
inline constexpr std::string_view oom_score = "oom_score";
inline constexpr std::string_view cores = "cores";
inline constexpr std::string_view network = "network";
inline constexpr std::string_view namespaces = "namespaces";
inline constexpr std::string_view mount = "mount";
inline constexpr std::string_view root = "root";
inline constexpr std::string_view capabilities = "capabilities";
inline constexpr std::string_view syscall_filter = "syscall_filter";
inline constexpr std::string_view streams = "streams";
inline constexpr std::string_view refused = "refused";
inline constexpr std::string_view user = "user";
inline constexpr std::string_view work_dir = "work_dir";
inline constexpr std::string_view find = "find";
inline constexpr std::string_view exec = "exec";
}  // namespace step

}  // namespace berth::shim
