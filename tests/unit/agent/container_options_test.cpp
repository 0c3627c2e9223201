#include "agent/container_options.hpp"

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "config/load.hpp"

namespace berth::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

config::Loaded load(const std::string& text) {
  return config::combine(std::vector<config::File>{{"agent.hcl", text}}, {.dev = true});
}

std::string complaints(const std::string& text) {
  std::string all;
  for (const Diagnostic& diagnostic : load(text).findings.for_validation()) {
    all += to_string(diagnostic) + "\n";
  }
  return all;
}

std::string docker_block(const std::string& body) {
  return "plugin \"docker\" { config {\n" + body + "\n} }\n";
}

TEST(ContainerOptions, AreSafeByDefault) {
  const docker::Options options = docker_options(load("").docker);
  EXPECT_FALSE(options.allow_privileged);
  EXPECT_FALSE(options.host_volumes);
  EXPECT_THAT(options.allow_caps, testing::Not(testing::Contains("net_raw")));
  EXPECT_TRUE(options.gc.image);
}

TEST(ContainerOptions, ComeFromTheDockerBlock) {
  const std::string text = docker_block(R"(
      endpoint = "tcp://a:2376"  allow_privileged = true  allow_caps = []  pids_limit = 9
      tls { cert = "c" key = "k" ca = "a" }
      auth { config = "/f" helper = "h" }
      logging { type = "journald" }
      volumes { enabled = true selinuxlabel = "z" }
      gc { image_delay = "0s" container = false dangling_containers { dry_run = true period = "1s" } })");
  EXPECT_EQ(complaints(text), "");
  const docker::Options options = docker_options(load(text).docker);
  EXPECT_EQ(options.endpoint, "tcp://a:2376");
  EXPECT_EQ(options.tls.ca, "a");
  EXPECT_EQ(options.logins.helper, "h");
  EXPECT_TRUE(options.allow_privileged && options.host_volumes && options.gc.strays.dry_run);
  EXPECT_THAT(options.allow_caps, IsEmpty());
  EXPECT_THAT(options.logging.config, IsEmpty()) << "json-file's options would break journald";
  EXPECT_EQ(options.gc.image_delay, 0s);
  EXPECT_EQ(options.gc.strays.period, 1s);
  EXPECT_FALSE(options.gc.container);
}

TEST(ContainerOptions, OldSpellingsFillWhatTheBlockLeaves) {
  const std::string text = docker_block("allow_privileged = false") + R"(client { options {
      docker.privileged.enabled = true  docker.volumes.enabled = "1"  docker.caps.whitelist = "CHOWN, KILL"
      "docker.cleanup.image" = false  "docker.cleanup.image.delay" = "9s" } })";
  EXPECT_EQ(complaints(text), "");
  const docker::Options options = docker_options(load(text).docker);
  EXPECT_FALSE(options.allow_privileged);
  EXPECT_TRUE(options.host_volumes);
  EXPECT_THAT(options.allow_caps, ElementsAre("CHOWN", "KILL"));
  EXPECT_FALSE(options.gc.image);
  EXPECT_EQ(options.gc.image_delay, 9s);
}

TEST(ContainerOptions, FaultsAreNamedAndStopTheAgent) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {docker_block("allow_priviledged = true"), R"(did you mean "allow_privileged")"},
      {docker_block(R"(pull_activity_timeout = "5s")"), "agent.hcl:2:1: "},
      {docker_block(R"(endpoint = "/run/docker.sock")"), "endpoint must start with unix://"},
      {docker_block(R"(auth { helper = "/bin/x" })"), "not a path"},
      {docker_block(R"(gc { image_delay = "soon" })"), "expected a duration"},
      {R"(client { options { docker.volumes.enabled = "yes" } })", "docker.volumes.enabled: expected true"},
      {R"(plugin "podman" { config { client_http_timeout = "0s" } })", "must be longer than zero"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(complaints(text), HasSubstr(expected));
    EXPECT_TRUE(has_errors(load(text).findings.for_start())) << text;
  }
}

TEST(ContainerOptions, PodmanUsesItsDefaultSocket) {
  const std::string text = R"(plugin "nomad-driver-podman" { config {
      socket { name = "app" socket_path = "unix://run/user/7/podman.sock" }
      socket { socket_path = "unix://run/podman/podman.sock" }
      volumes { enabled = false } } })";
  EXPECT_THAT(complaints(text), HasSubstr(R"(Berth uses only "default")"));
  const docker::Options options = podman_options(load(text).podman, "/auth.json");
  EXPECT_EQ(options.endpoint, "unix:///run/podman/podman.sock");
  EXPECT_EQ(options.logins.config_file, "/auth.json");
  EXPECT_FALSE(options.host_volumes);
  EXPECT_FALSE(options.gc.image);
}

}  // namespace
}  // namespace berth::agent
