#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "config/agent_config.hpp"
#include "config/container_config.hpp"
#include "config/findings.hpp"
#include "config/process_plugins.hpp"

namespace berth::config {

struct File {
  std::string name;
  std::string bytes;
};

// One setting that a command-line flag makes.
struct Override {
  std::string flag;  // For messages: "-bootstrap-expect".
  Strings path;      // {"server", "bootstrap_expect"}
  std::variant<std::string, Strings> value;
};

struct Sources {
  Strings paths;  // Files and directories.
  std::vector<Override> overrides;
  bool dev = false;
};

struct Loaded {
  AgentConfig config;
  RawExecConfig raw_exec;  // From the plugin's block and from client.options; `enabled` is always set.
  ExecConfig exec;
  ExecConfig java;
  QemuConfig qemu;
  DockerConfig docker;
  PodmanConfig podman;
  bool dev = false;
  Strings files;
  Findings findings;
};

// Merges the defaults, -dev's defaults, the files in order and then the flags, and checks the result.
Loaded load(const Sources& sources);

// The same for files that have been read already, in place of `sources.paths`.
Loaded combine(std::span<const File> files, const Sources& sources, Findings findings = {});

}  // namespace berth::config
