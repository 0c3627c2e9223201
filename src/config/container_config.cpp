#include "config/container_config.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <variant>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "config/decode.hpp"
#include "config/scalars.hpp"

namespace berth::config {
namespace {

constexpr int64_t max_oom_score_adj = 1000;

// Nomad reads a plugin's block only when the agent starts, so a fault here is no worse than blocks_start.
struct PluginChecker {
  Findings& findings;
  std::string block;

  void require(bool holds, std::string_view key, std::string_view rule,
               Gravity gravity = Gravity::blocks_start) const {
    const std::string path = path_to(block, key);
    if (!holds) findings.add(gravity, path, fmt::format("{} {}", path, rule));
  }

  void positive(std::string_view key, std::optional<Duration> duration) const {
    require(duration.value_or(1s) > 0s, key, "must be longer than zero");
  }

  void common(const RegistryAuth& auth, const EngineVolumes& volumes) const {
    require(auth.helper.value_or("").find('/') == std::string::npos, "auth.helper",
            R"(must be what follows "docker-credential-" in a program's name, not a path)");
    const std::string label = volumes.selinuxlabel.value_or("");
    require(label.empty() || label == "z" || label == "Z", "volumes.selinuxlabel",
            fmt::format(R"(must be "z" or "Z", not {})", quote(label)));
  }
};

template <class T>
Status read_option(const std::string& text, std::optional<T>& into) {
  T value{};
  if constexpr (std::is_same_v<T, Strings>) {
    for (const std::string_view item : split(text, ',')) {
      if (!trim(item).empty()) value.emplace_back(trim(item));
    }
  } else if (Status read = read_scalar(hcl::Value::string(text), value); !read) {
    return read;
  }
  if (!into) into = std::move(value);
  return {};
}

void take_client_options(const StringTable& options, DockerConfig& docker, Findings& findings) {
  using Target = std::variant<std::optional<std::string>*, std::optional<bool>*, std::optional<Duration>*,
                              std::optional<Strings>*>;
  const std::map<std::string_view, Target> targets = {
      {"docker.endpoint", &docker.endpoint},
      {"docker.auth.config", &docker.auth.config},
      {"docker.auth.helper", &docker.auth.helper},
      {"docker.tls.cert", &docker.tls.cert},
      {"docker.tls.key", &docker.tls.key},
      {"docker.tls.ca", &docker.tls.ca},
      {"docker.cleanup.image", &docker.gc.image},
      {"docker.cleanup.image.delay", &docker.gc.image_delay},
      {"docker.cleanup.container", &docker.gc.container},
      {"docker.volumes.enabled", &docker.volumes.enabled},
      {"docker.volumes.selinuxlabel", &docker.volumes.selinuxlabel},
      {"docker.privileged.enabled", &docker.allow_privileged},
      {"docker.caps.allowlist", &docker.allow_caps},
      {"docker.caps.whitelist", &docker.allow_caps},
      {"docker.nvidia_runtime", &docker.nvidia_runtime},
  };
  std::vector<std::string_view> names;
  names.reserve(targets.size());
  for (const auto& target : targets) {
    names.push_back(target.first);
  }
  for (const auto& [name, text] : options) {
    if (!name.starts_with("docker.")) continue;
    const std::string path = path_to("client.options", name);
    const auto target = targets.find(name);
    if (target == targets.end()) {
      findings.add(Gravity::warning, path, fmt::format("unknown option {} is ignored", quote(name)),
                   did_you_mean(name, names));
      continue;
    }
    const Status read = std::visit([&](auto* into) { return read_option(text, *into); }, target->second);
    if (!read) findings.add(Gravity::blocks_start, path, read.error().within(name).message);
  }
}

void check_connection(const DockerConfig& docker, const PluginChecker& must) {
  const std::string endpoint = docker.endpoint.value_or("");
  const auto is_scheme = [&](const char* scheme) { return endpoint.starts_with(scheme); };
  must.require(endpoint.empty() ||
                   std::ranges::any_of(std::array{"unix://", "tcp://", "http://", "https://"}, is_scheme),
               "endpoint", "must start with unix://, tcp://, http:// or https://");
  const auto is_set = [](const std::optional<std::string>& path) { return !path.value_or("").empty(); };
  const EngineTls& tls = docker.tls;
  must.require(is_set(tls.cert) == is_set(tls.key), "tls", "needs both cert and key, or neither");
  must.require(!endpoint.empty() || !(is_set(tls.cert) || is_set(tls.ca)), "tls",
               "is ignored without an endpoint", Gravity::warning);
}

void check(const DockerConfig& docker, const PluginChecker& must) {
  check_connection(docker, must);
  must.common(docker.auth, docker.volumes);
  must.require(docker.pids_limit.value_or(0) >= 0, "pids_limit", "must not be negative");
  must.require(docker.container_exists_attempts.value_or(0) >= 0, "container_exists_attempts",
               "must not be negative");
  const int64_t oom_score_adj = docker.oom_score_adj.value_or(0);
  must.require(oom_score_adj >= 0 && oom_score_adj <= max_oom_score_adj, "oom_score_adj",
               "must be from 0 to 1000");
  must.require(docker.pull_activity_timeout.value_or(1min) >= 1min, "pull_activity_timeout",
               "must be at least 1m");
  must.positive("image_pull_timeout", docker.image_pull_timeout);
  must.positive("infra_image_pull_timeout", docker.infra_image_pull_timeout);
  must.require(docker.gc.image_delay.value_or(0s) >= 0s, "gc.image_delay", "must not be negative");
  must.positive("gc.dangling_containers.period", docker.gc.dangling_containers.period);
  must.positive("gc.dangling_containers.creation_grace", docker.gc.dangling_containers.creation_grace);
  must.require(!docker.nvidia_runtime, "nvidia_runtime", "is ignored: Berth assigns no devices",
               Gravity::warning);
  must.require(!docker.windows_allow_insecure_container_admin, "windows_allow_insecure_container_admin",
               "is ignored: Berth runs on Linux", Gravity::warning);
}

void choose_socket(PodmanConfig& podman, const PluginChecker& must) {
  must.require(podman.socket_path.empty() || podman.socket.empty(), "socket_path",
               "cannot be set beside socket blocks");
  if (!podman.socket_path.empty()) podman.socket = {{.socket_path = podman.socket_path}};
  if (podman.socket.empty()) return;
  for (PodmanSocket& socket : podman.socket) {
    if (socket.name.empty()) socket.name = "default";
  }
  const auto named_default = std::ranges::find(podman.socket, "default", &PodmanSocket::name);
  PodmanSocket chosen = named_default != podman.socket.end() ? *named_default : podman.socket.front();
  must.require(
      podman.socket.size() == 1, "socket",
      fmt::format("is written several times; Berth uses only {}, and fails a task that names another",
                  quote(chosen.name)),
      Gravity::warning);
  // The plugin's own examples leave out the path's first slash.
  constexpr std::string_view unix_scheme = "unix://";
  std::string& path = chosen.socket_path;
  if (path.starts_with(unix_scheme) && !path.starts_with("unix:///")) path.insert(unix_scheme.size(), "/");
  must.require(path.starts_with(unix_scheme) || path.starts_with("tcp://") || path.starts_with("http://"),
               "socket_path", "must start with unix://, tcp:// or http://");
  podman.socket = {chosen};
}

}  // namespace

DockerConfig docker_of(const AgentConfig& config, Findings& findings) {
  const PluginChecker must{findings, "plugin.docker.config"};
  auto docker = decode_plugin<DockerConfig>(config, "docker", findings);
  take_client_options(config.client.options, docker, findings);
  check(docker, must);
  return docker;
}

PodmanConfig podman_of(const AgentConfig& config, Findings& findings) {
  const std::string name = config.plugin.contains("nomad-driver-podman") ? "nomad-driver-podman" : "podman";
  const PluginChecker must{findings, fmt::format("plugin.{}.config", name)};
  auto podman = decode_plugin<PodmanConfig>(config, name, findings);
  if (name != "podman" && config.plugin.contains("podman")) {
    findings.add(Gravity::blocks_start, "plugin.podman",
                 R"(plugin "podman" and plugin "nomad-driver-podman" are the same; keep one)");
  }
  choose_socket(podman, must);
  must.common(podman.auth, podman.volumes);
  must.positive("client_http_timeout", podman.client_http_timeout);
  must.require(!podman.recover_stopped, "recover_stopped", "is ignored: each start gets a new container",
               Gravity::warning);
  return podman;
}

}  // namespace berth::config
