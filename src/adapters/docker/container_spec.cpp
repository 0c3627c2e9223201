#include "docker/container_spec.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "docker/image_name.hpp"
#include "docker/spec_steps.hpp"
#include "drivers/raw_exec_config.hpp"

namespace berth::docker {
namespace {

constexpr std::string_view label_prefix = "com.hashicorp.nomad.";
constexpr const char* init_in_container = "/run/berth-init";

Status add_archive(const SpecInput& input, ImageRequest& image) {
  const TaskConfig& config = input.config;
  if (config.load.empty() && config.archive.empty()) return {};
  const HostPath path =
      host_path(input.launch, config.load.empty() ? config.archive : "local/" + config.load);
  if (path.in_allocation) {
    image.archive = *path.in_allocation;
    image.archive_root = input.launch.alloc_root;
  } else if (config.load.empty() && input.options.host_volumes) {
    image.archive = path.absolute;
  } else {
    return invalid("config.{} names an archive outside the allocation's directory",
                   config.load.empty() ? "image" : "load");
  }
  return {};
}

// Without its archive, if it has one.
Result<ImageRequest> image_request(const Options& options, const TaskConfig& config) {
  ImageRequest image{.name = config.image,
                     .force_pull = config.force_pull,
                     .timeout = options.image_pull_timeout,
                     .auth_soft_fail = config.auth_soft_fail,
                     .verify_tls = config.verify_tls};
  for (const std::string_view scheme : {"https://", "http://", "docker://"}) {
    if (image.name.starts_with(scheme)) image.name.erase(0, scheme.size());
  }
  if (config.archive.empty()) {
    if (const Result<ImageName> name = parse_image_name(image.name); !name)
      return name.error().within("config.image");
  }
  if (!config.image_pull_timeout.empty()) {
    const Result<Duration> timeout = parse_duration(config.image_pull_timeout);
    if (!timeout) return timeout.error().within("config.image_pull_timeout");
    if (*timeout <= 0s) return invalid("config.image_pull_timeout must be longer than zero");
    image.timeout = *timeout;
  }
  const AuthBlock& auth = config.auth;
  if (!auth.username.empty() || !auth.password.empty()) {
    image.login = {.username = auth.username,
                   .password = auth.password,
                   .email = auth.email,
                   .server_address = auth.server_address};
  }
  return image;
}

Status add_image(const SpecInput& input, ContainerSpec& spec) {
  Result<ImageRequest> image = image_request(input.options, input.config);
  if (!image) return image.error();
  spec.image = *std::move(image);
  return add_archive(input, spec.image);
}

Status add_program(const SpecInput& input, ContainerSpec& spec) {
  const TaskConfig& config = input.config;
  CreateRequest& request = spec.request;
  request.entrypoint = config.entrypoint;
  if (!config.command.empty()) request.cmd.push_back(config.command);
  request.cmd.insert(request.cmd.end(), config.args.begin(), config.args.end());
  for (const auto& [name, value] : input.launch.env) {
    request.env.push_back(name + "=" + value);
  }
  request.user = input.launch.user;
  request.working_dir = config.work_dir;
  request.tty = config.tty;
  request.open_stdin = config.interactive;
  if (config.healthchecks.disable) request.healthcheck = {.test = {"NONE"}};
  spec.name_conflict_attempts = config.container_exists_attempts > 0 ? config.container_exists_attempts
                                                                     : input.options.name_conflict_attempts;

  if (!config.init) return {};
  if (config.init_path.empty()) {
    request.host_config.init = true;
  } else if (!config.init_path.starts_with('/') || !input.options.host_volumes) {
    return invalid(
        "config.init_path must be absolute, and needs volumes {{ enabled = true }} in this node's plugin");
  } else {
    spec.init_path = config.init_path;
  }
  return {};
}

Status add_labels(const SpecInput& input, ContainerSpec& spec) {
  const drivers::Origin& origin = input.launch.origin;
  const StringMap offered = {{"job_name", origin.job_name},     {"job_id", origin.job_id},
                             {"task_group_name", origin.group}, {"task_name", input.launch.task},
                             {"namespace", origin.namespace_},  {"node_name", origin.node_name},
                             {"node_id", origin.node_id},       {"parent_job_id", origin.parent_job_id}};
  StringMap& labels = spec.request.labels;
  labels = input.config.labels;
  labels[fmt::format("{}alloc_id", label_prefix)] = origin.alloc_id;
  for (const std::string& pattern : input.options.extra_labels) {
    for (const auto& [name, value] : offered) {
      if (!value.empty() && matches_glob(pattern, name))
        labels[fmt::format("{}{}", label_prefix, name)] = value;
    }
  }
  return {};
}

Status add_logging(const SpecInput& input, ContainerSpec& spec) {
  const LoggingBlock& own = input.config.logging;
  const LogConfig wanted{own.type.empty() ? own.driver : own.type, own.config};
  const LogConfig& chosen = wanted.type.empty() && wanted.config.empty() ? input.options.logging : wanted;
  spec.request.host_config.log_config = chosen;
  spec.collects_logs = !input.options.disable_log_collection && !input.launch.logs.disabled;
  return {};
}

// FNV-1a, which is the same in every build.
uint32_t stable_hash(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  }
  return hash;
}

// The Engine API cannot name an init program, so it is bound in and put before the entry point.
void start_with_init(const std::string& init_path, const Image& image, CreateRequest& request) {
  if (request.entrypoint.empty()) {
    request.entrypoint = image.entrypoint;
    if (request.cmd.empty()) request.cmd = image.command;
  }
  request.entrypoint.insert(request.entrypoint.begin(), {init_in_container, "--"});
  request.host_config.mounts.push_back(
      {.type = "bind", .source = init_path, .target = init_in_container, .read_only = true});
}

}  // namespace

std::string container_name(std::string_view task, std::string_view alloc_id) {
  const auto is_alnum = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  std::string name(task);
  std::ranges::replace_if(name, [&](char c) { return !is_alnum(c) && c != '.' && c != '-'; }, '_');
  if (name.empty() || !is_alnum(name.front())) name.insert(0, "task");
  // Two tasks' names may differ only in what was replaced.
  if (name != task) name += fmt::format("_{:08x}", stable_hash(task));
  return fmt::format("{}-{}", name, alloc_id);
}

Result<std::optional<ImageRequest>> registry_request(const Options& options, const RawJson& config) {
  const Result<TaskConfig> keys = read_task_config(options.flavor, config);
  if (!keys) return keys.error();
  if (!keys->load.empty() || !keys->archive.empty()) return std::nullopt;
  Result<ImageRequest> image = image_request(options, *keys);
  if (!image) return image.error();
  return std::optional(*std::move(image));
}

Result<ContainerSpec> container_spec(const Options& options, const drivers::Launch& launch) {
  const Result<TaskConfig> config = read_task_config(options.flavor, launch.config);
  if (!config) return config.error();
  if (!config->socket.empty() && config->socket != options.socket_name) {
    return invalid("config.socket: this node uses only the socket {}, not {}", quote(options.socket_name),
                   quote(config->socket));
  }
  const SpecInput input{options, launch, *config};
  ContainerSpec spec{.name = container_name(launch.task, launch.origin.alloc_id),
                     .alloc_root = launch.alloc_root};
  for (const auto step : {add_image, add_program, add_labels, add_logging, add_privileges, add_limits,
                          add_mounts, add_network}) {
    if (const Status status = step(input, spec); !status) return status.error();
  }
  return spec;
}

CreateRequest create_request(const ContainerSpec& spec, const Additions& additions) {
  CreateRequest request = spec.request;
  // The name is what `docker ps` shows. An archive may hold an image that has none.
  request.image = spec.image.name.empty() ? additions.image.id : spec.image.name;
  for (const auto& [name, value] : additions.labels) {
    request.labels[name] = value;
  }
  if (spec.joins_allocation_network) {
    request.host_config.network_mode = additions.network_container.empty()
                                           ? "ns:" + additions.network_namespace_path
                                           : "container:" + additions.network_container;
  }
  // Version 2 has no such setting, and crun refuses a container that names it.
  if (additions.has_unified_cgroups) request.host_config.memory_swappiness.reset();
  if (!spec.init_path.empty()) start_with_init(spec.init_path, additions.image, request);
  return request;
}

}  // namespace berth::docker
