#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "docker/create_request.hpp"
#include "docker/image_request.hpp"
#include "docker/options.hpp"
#include "drivers/launch.hpp"

// From a task to its container. A start goes: container_spec(), Images::acquire(), check_binds(),
// with_host_files(), create_request(), and then the engine.
namespace berth::docker {

// A bind's source that must lie in the allocation's directory.
struct ConfinedBind {
  std::string path;   // Relative to that directory.
  std::string field;  // What asked for it, as in "config.volumes[0]".
  bool read_only = false;
};

// A file that is written for one container and bound into it: what `base` holds, if there is one, and `text`.
struct OwnFile {
  std::string path;
  std::string base;
  std::string text;
};

struct ContainerSpec {
  std::string name;  // TASK-ALLOC_ID, as in Nomad, in the characters that engines accept.
  ImageRequest image;
  CreateRequest request;  // Without what create_request() adds.

  // The task belongs in `Launch::network.namespace_path`: there is one, and it names no other network.
  bool joins_allocation_network = false;
  bool follows_shared_cores = false;  // Its cores are neither reserved nor named in its config.
  bool collects_logs = true;
  bool advertise_ipv6_address = false;
  std::map<std::string, int64_t> port_map;
  int64_t name_conflict_attempts = 5;  // How often to remove a stopped container that has this name.
  std::string init_path;               // Of a program on the host that is to be process 1.

  std::string alloc_root;
  std::vector<ConfinedBind> confined_binds;
  std::vector<OwnFile> own_files;
  std::string seccomp_file;  // Docker takes a profile's text, not its path.
};

// Pure. An error names the field, and another attempt would meet it again.
Result<ContainerSpec> container_spec(const Options& options, const drivers::Launch& launch);

// The image that a task's config names. Nothing if that comes from an archive and not from a registry.
Result<std::optional<ImageRequest>> registry_request(const Options& options, const RawJson& config);

// Refuses a bind that a symbolic link leads out of the allocation's directory. It blocks on the disk,
// so offload it, and do so just before the container is started: other tasks can write there.
Status check_binds(const ContainerSpec& spec);

// Writes the spec's own files and reads its seccomp profile. It blocks too.
Result<ContainerSpec> with_host_files(ContainerSpec spec);

// What only the life cycle knows.
struct Additions {
  Image image;
  // With `joins_allocation_network`, one of these two. Only Podman can join a path.
  std::string network_container;
  std::string network_namespace_path;
  bool has_unified_cgroups = false;
  StringMap labels;  // They override the task's.
};

CreateRequest create_request(const ContainerSpec& spec, const Additions& additions);

}  // namespace berth::docker
