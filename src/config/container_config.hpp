#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/agent_config.hpp"
#include "config/findings.hpp"
#include "config/setting_types.hpp"

// The `config` blocks of the docker and podman plugins. What is not written is left unset.
namespace berth::config {

struct RegistryAuth {
  std::optional<std::string> config;
  std::optional<std::string> helper;
};
BOOST_DESCRIBE_STRUCT(RegistryAuth, (), (config, helper))

struct EngineTls {
  std::optional<std::string> cert;
  std::optional<std::string> key;
  std::optional<std::string> ca;
};
BOOST_DESCRIBE_STRUCT(EngineTls, (), (cert, key, ca))

struct EngineVolumes {
  std::optional<bool> enabled;
  std::optional<std::string> selinuxlabel;
};
BOOST_DESCRIBE_STRUCT(EngineVolumes, (), (enabled, selinuxlabel))

struct DanglingContainers {
  std::optional<bool> enabled;
  std::optional<bool> dry_run;
  std::optional<Duration> period;
  std::optional<Duration> creation_grace;
};
BOOST_DESCRIBE_STRUCT(DanglingContainers, (), (enabled, dry_run, period, creation_grace))

struct DockerGc {
  std::optional<bool> image;
  std::optional<Duration> image_delay;
  std::optional<bool> container;
  DanglingContainers dangling_containers;
};
BOOST_DESCRIBE_STRUCT(DockerGc, (), (image, image_delay, container, dangling_containers))

struct DockerLogging {
  std::string type;
  StringTable config;
};
BOOST_DESCRIBE_STRUCT(DockerLogging, (), (type, config))

struct DockerConfig {
  std::optional<std::string> endpoint;
  EngineTls tls;
  RegistryAuth auth;

  std::optional<bool> allow_privileged;
  std::optional<Strings> allow_caps;
  std::optional<Strings> allow_runtimes;
  EngineVolumes volumes;
  std::optional<int64_t> pids_limit;
  std::optional<int64_t> oom_score_adj;

  Strings extra_labels;
  DockerLogging logging;
  std::optional<bool> disable_log_collection;
  std::optional<int64_t> container_exists_attempts;

  std::optional<Duration> image_pull_timeout;
  std::optional<Duration> pull_activity_timeout;
  std::string infra_image;
  std::optional<Duration> infra_image_pull_timeout;
  DockerGc gc;

  std::optional<std::string> nvidia_runtime;
  bool windows_allow_insecure_container_admin = false;
};
BOOST_DESCRIBE_STRUCT(DockerConfig, (),
                      (endpoint, tls, auth, allow_privileged, allow_caps, allow_runtimes, volumes, pids_limit,
                       oom_score_adj, extra_labels, logging, disable_log_collection,
                       container_exists_attempts, image_pull_timeout, pull_activity_timeout, infra_image,
                       infra_image_pull_timeout, gc, nvidia_runtime, windows_allow_insecure_container_admin))

struct PodmanSocket {
  std::string name;
  std::string socket_path;
};
BOOST_DESCRIBE_STRUCT(PodmanSocket, (), (name, socket_path))

struct PodmanGc {
  std::optional<bool> container;
};
BOOST_DESCRIBE_STRUCT(PodmanGc, (), (container))

struct PodmanLogging {
  std::string driver;
  StringTable options;
};
BOOST_DESCRIBE_STRUCT(PodmanLogging, (), (driver, options))

struct PodmanConfig {
  std::string socket_path;
  Clusters<PodmanSocket> socket;
  std::optional<Duration> client_http_timeout;
  RegistryAuth auth;
  EngineVolumes volumes;
  Strings extra_labels;
  PodmanLogging logging;
  std::optional<bool> disable_log_collection;
  PodmanGc gc;
  bool recover_stopped = false;
};
BOOST_DESCRIBE_STRUCT(PodmanConfig, (),
                      (socket_path, socket, client_http_timeout, auth, volumes, extra_labels, logging,
                       disable_log_collection, gc, recover_stopped))

// `plugin "docker"`, with client.options for what that leaves unset.
DockerConfig docker_of(const AgentConfig& config, Findings& findings);

// `plugin "nomad-driver-podman"` or `plugin "podman"`. In the result `socket` holds the one to use, if any
// is named, with a path as in "unix:///run/podman/podman.sock".
PodmanConfig podman_of(const AgentConfig& config, Findings& findings);

}  // namespace berth::config
