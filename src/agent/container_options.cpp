#include "agent/container_options.hpp"

#include <optional>

namespace berth::agent {
namespace {

template <class T>
void take(T& setting, const std::optional<T>& written) {
  if (written) setting = *written;
}

// What both plugins' blocks have.
template <class Config>
docker::Options common_options(docker::Flavor flavor, const Config& written) {
  docker::Options options = docker::default_options(flavor);
  take(options.logins.config_file, written.auth.config);
  take(options.logins.helper, written.auth.helper);
  take(options.host_volumes, written.volumes.enabled);
  take(options.selinux_label, written.volumes.selinuxlabel);
  take(options.disable_log_collection, written.disable_log_collection);
  take(options.gc.container, written.gc.container);
  options.extra_labels = written.extra_labels;
  return options;
}

}  // namespace

docker::Options docker_options(const config::DockerConfig& written) {
  docker::Options options = common_options(docker::Flavor::docker, written);
  take(options.endpoint, written.endpoint);
  if (!options.endpoint.empty()) {
    options.tls = {written.tls.cert.value_or(""), written.tls.key.value_or(""), written.tls.ca.value_or("")};
  }

  take(options.allow_privileged, written.allow_privileged);
  take(options.allow_caps, written.allow_caps);
  take(options.allow_runtimes, written.allow_runtimes);
  take(options.pids_limit, written.pids_limit);
  take(options.oom_score_adj, written.oom_score_adj);
  if (written.container_exists_attempts > 0)
    take(options.name_conflict_attempts, written.container_exists_attempts);
  if (!written.logging.type.empty()) options.logging = {.type = written.logging.type};
  if (!written.logging.config.empty()) options.logging.config = written.logging.config;

  take(options.image_pull_timeout, written.image_pull_timeout);
  take(options.pull_activity_timeout, written.pull_activity_timeout);
  take(options.infra_image_pull_timeout, written.infra_image_pull_timeout);
  if (!written.infra_image.empty()) options.infra_image = written.infra_image;

  take(options.gc.image, written.gc.image);
  take(options.gc.image_delay, written.gc.image_delay);
  const config::DanglingContainers& strays = written.gc.dangling_containers;
  take(options.gc.strays.enabled, strays.enabled);
  take(options.gc.strays.dry_run, strays.dry_run);
  take(options.gc.strays.period, strays.period);
  take(options.gc.strays.creation_grace, strays.creation_grace);
  return options;
}

docker::Options podman_options(const config::PodmanConfig& written, const std::string& auth_file) {
  docker::Options options = common_options(docker::Flavor::podman, written);
  if (!written.auth.config) options.logins.config_file = auth_file;
  if (!written.socket.empty()) {
    options.endpoint = written.socket.front().socket_path;
    options.socket_name = written.socket.front().name;
  }
  take(options.request_timeout, written.client_http_timeout);
  if (!written.logging.driver.empty() && written.logging.driver != "nomad") {
    options.logging = {written.logging.driver, written.logging.options};
  }
  return options;
}

}  // namespace berth::agent
