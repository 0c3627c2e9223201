#pragma once

#include <string>

#include "config/container_config.hpp"
#include "docker/options.hpp"

namespace berth::agent {

// Pure. `enabled` is left true: the client's driver lists are the caller's affair.
docker::Options docker_options(const config::DockerConfig& written);

// `auth_file` is the value of REGISTRY_AUTH_FILE, which counts if the block names no file.
docker::Options podman_options(const config::PodmanConfig& written, const std::string& auth_file);

}  // namespace berth::agent
