#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "base/values.hpp"

// What an operator decides for the docker and podman drivers. The defaults are Nomad's.
namespace berth::docker {

// Whose `config` keys a job uses. Both engines are spoken to over Docker's API.
enum class Flavor : uint8_t { docker, podman };

constexpr std::string_view driver_name(Flavor flavor) {
  return flavor == Flavor::docker ? "docker" : "podman";
}

// Paths of PEM files. All empty for a plain connection.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string ca;
};

struct LogConfig {
  std::string type;
  StringMap config;
};

// Where to look for a registry login when the task has none.
struct LoginSources {
  std::string config_file;  // As `docker login` writes it.
  std::string helper;       // The program is "docker-credential-" and this.
};

struct StrayCleanUp {
  bool enabled = true;
  bool dry_run = false;
  Duration period = 5min;
  Duration creation_grace = 5min;
};

struct CleanUp {
  bool image = true;
  Duration image_delay = 3min;
  bool container = true;
  StrayCleanUp strays;
};

struct Options {
  Flavor flavor = Flavor::docker;
  bool enabled = true;  // False if the client's driver allowlist or denylist rules it out.

  // "unix:///path" or "tcp://host:port". Empty for the environment's, or else the engine's usual socket.
  std::string endpoint;
  TlsFiles tls;
  std::string socket_name = "default";  // What a podman task's `socket` calls the endpoint.
  Duration request_timeout = 60s;       // For calls that neither stream nor wait for a container.

  bool allow_privileged = false;
  // In any case, with or without "cap_". "all" allows every one.
  std::vector<std::string> allow_caps = {"audit_write", "chown",  "dac_override",     "fowner",  "fsetid",
                                         "kill",        "mknod",  "net_bind_service", "setfcap", "setgid",
                                         "setpcap",     "setuid", "sys_chroot"};
  std::vector<std::string> allow_runtimes = {"runc", "nvidia"};
  bool host_volumes = false;  // Whether tasks may bind paths outside their allocation, or use named volumes.
  std::string selinux_label;
  int64_t pids_limit = 0;     // The default and the most that a task may ask for. 0 for no limit.
  int64_t oom_score_adj = 0;  // This and the next are for a task that sets none.
  int64_t name_conflict_attempts = 5;

  std::vector<std::string> extra_labels;  // Patterns such as "task*".
  LogConfig logging = {.type = "json-file", .config = {{"max-file", "2"}, {"max-size", "2m"}}};
  bool disable_log_collection = false;

  LoginSources logins;
  Duration image_pull_timeout = 5min;
  Duration pull_activity_timeout = 2min;
  std::string infra_image;  // Empty for one that is made of berth-shim.
  Duration infra_image_pull_timeout = 5min;

  CleanUp gc;
};

// Nomad's podman driver restricts less than its docker driver, and removes no images.
inline Options default_options(Flavor flavor) {
  if (flavor == Flavor::docker) return {};
  return {.flavor = flavor,
          .allow_privileged = true,
          .allow_caps = {"all"},
          .host_volumes = true,
          .logging = {},
          .gc = {.image = false}};
}

}  // namespace berth::docker
