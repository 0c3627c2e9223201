#include "agent/container_drivers.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <string>
#include <utility>

#include <unistd.h>

#include "agent/container_options.hpp"
#include "agent/settings.hpp"
#include "base/log.hpp"
#include "docker/driver.hpp"

namespace berth::agent {
namespace {

// No two agents share a machine and a directory. Unlike the node's ID, this outlasts the loss of the
// agent's state, after which its containers are strays that it should remove.
std::string agent_identity(const Plan& plan) {
  std::array<char, HOST_NAME_MAX + 1> host_name{};
  gethostname(host_name.data(), HOST_NAME_MAX);
  return fmt::format("{}:{}", host_name.data(), plan.config().client.alloc_dir);
}

}  // namespace

Result<std::vector<std::unique_ptr<drivers::Driver>>> make_container_drivers(const Surroundings& around,
                                                                             const drivers::ShimHost& host) {
  const Plan& plan = around.plan;
  const char* const auth_file = std::getenv("REGISTRY_AUTH_FILE");
  std::vector<std::unique_ptr<drivers::Driver>> made;
  for (docker::Options options :
       {docker_options(plan.loaded.docker),
        podman_options(plan.loaded.podman, auth_file != nullptr ? auth_file : "")}) {
    const std::string name(docker::driver_name(options.flavor));
    options.enabled = permits_driver(plan, name);
    drivers::ShimHost own = host;
    own.runs_dir = fmt::format("{}/{}", plan.config().client.state_dir, name);
    auto driver = docker::make_driver(options, std::move(own), agent_identity(plan), around.loop);
    if (driver) {
      made.push_back(*std::move(driver));
    } else if (options.endpoint.empty() && driver.error().kind == ErrorKind::invalid) {
      // DOCKER_HOST may be meant for other programs.
      log::warn("client: going without the {} driver: {}", name, driver.error().message);
    } else {
      return driver.error();
    }
  }
  return made;
}

}  // namespace berth::agent
