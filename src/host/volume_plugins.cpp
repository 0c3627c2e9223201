#include "host/volume_plugins.hpp"

#include <filesystem>
#include <memory>
#include <utility>

#include "base/log.hpp"
#include "host/record_files.hpp"
#include "host/volume_directory.hpp"
#include "model/volume_rules.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

constexpr Duration call_timeout = 60s;
constexpr const char* id_variable = "DHV_VOLUME_ID";

// Whichever of these the operation gives.
struct Answer {
  std::string version;
  std::string path;
  int64_t bytes = 0;
  std::string error;
};
BOOST_DESCRIBE_STRUCT(Answer, (), (version, path, bytes, error))

Status outcome_of(const std::string& plugin, const Result<ProgramEnd>& end) {
  const std::string context = fmt::format("the host volume plugin {} failed", quote(plugin));
  if (!end) return end.error().within(context);
  if (end->succeeded()) return {};
  constexpr size_t longest = 1000;
  const Result<Answer> answer = from_json<Answer>(end->output);
  return failure("{}: {}", context,
                 answer && !answer->error.empty() ? answer->error.substr(0, longest) : end->problem());
}

Result<std::string> version_in(const std::string& plugin, const Result<ProgramEnd>& end) {
  if (const Status ran = outcome_of(plugin, end); !ran) return ran.error();
  const Result<Answer> answer = from_json<Answer>(end->output);
  if (answer && !answer->version.empty()) return answer->version;
  return failure("the host volume plugin {} is not used: its fingerprint gives no version", quote(plugin));
}

Status check_exists(const std::string& path) {
  if (::access(path.c_str(), F_OK) == 0) return {};
  const std::string cause = errno_text();
  return invalid("cannot find {} on the node: {}", quote(path), cause);
}

Status make_directories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? failure("cannot make {}: {}", quote(path), errno_text(error.value())) : Status();
}

bool is_external(const HostVolume& volume) {
  return !volume.plugin_id.empty() && volume.plugin_id != built_in_volume_plugin;
}

}  // namespace

VolumePlugins::VolumePlugins(std::string plugin_dir, std::string volumes_dir, Executor& executor,
                             Poller& poller)
    : plugin_dir_(std::move(plugin_dir)),
      volumes_dir_(std::move(volumes_dir)),
      executor_(executor),
      poller_(poller) {}

void VolumePlugins::discover(const std::function<void(const StringMap&)>& done) {
  struct Search {
    size_t left = 1;
    StringMap found;
  };
  const auto search = std::make_shared<Search>();
  const auto count_down = [search, done] {
    if (--search->left == 0) done(search->found);
  };
  for (const std::string& name : names_in(plugin_dir_)) {
    if (name == built_in_volume_plugin || !is_executable_file(plugin_dir_ + "/" + name)) continue;
    ++search->left;
    run(name, "fingerprint", {}, [name, search, count_down](const Result<ProgramEnd>& end) {
      if (const Result<std::string> version = version_in(name, end)) {
        search->found[volume_plugin_attribute(name)] = *version;
      } else {
        log::warn("{}", version.error().message);
      }
      count_down();
    });
  }
  executor_.post(lifetime_.guard(count_down));
}

void VolumePlugins::create(const HostVolume& volume, Made done) {
  if (volume.plugin_id.empty()) return look_at(volume, std::move(done));
  const auto work = [directory = volumes_dir_, volume = volume]() mutable -> Result<HostVolume> {
    if (Status made = make_directories(directory); !made) return made.error();
    if (is_external(volume)) return volume;
    const Result<std::string> path = make_volume_directory(directory, volume);
    if (!path) return path.error();
    volume.host_path = *path;
    return volume;
  };
  compute(executor_, work, lifetime_.guard([this, done = std::move(done)](const Result<HostVolume>& made) {
    if (!made || !is_external(*made)) return done(made);
    outwait_earlier_call(made->id, executor_.now() + call_timeout,
                         [this, volume = *made, done] { run_create(volume, done); });
  }));
}

void VolumePlugins::restore(const HostVolume& volume, Made done) {
  is_external(volume) ? create(volume, std::move(done)) : look_at(volume, std::move(done));
}

void VolumePlugins::remove(const HostVolume& volume, std::function<void(Status)> done) {
  if (!is_external(volume)) {
    const auto work = [directory = volumes_dir_, volume] {
      return volume.plugin_id.empty() ? Status() : remove_volume_directory(directory, volume);
    };
    return compute(executor_, work, lifetime_.guard(std::move(done)));
  }
  outwait_earlier_call(volume.id, executor_.now() + call_timeout,
                       [this, volume, done = std::move(done)] { run_delete(volume, done); });
}

// A plugin outlives an agent that is killed. Beside a second call, it could format a volume that is in use.
void VolumePlugins::outwait_earlier_call(const std::string& volume_id, Instant deadline,
                                         std::function<void()> then) {
  const auto look = [volume_id] { return is_running_with(id_variable, volume_id); };
  compute(executor_, look, lifetime_.guard([this, volume_id, deadline, then = std::move(then)](bool lives) {
    const bool has_waited = pauses_.erase(volume_id) > 0;
    if (!lives || executor_.now() >= deadline) return then();
    if (!has_waited) log::info("host volume {}: waiting for an earlier call of its plugin to end", volume_id);
    pauses_[volume_id] = executor_.after(
        200ms, [this, volume_id, deadline, then] { outwait_earlier_call(volume_id, deadline, then); });
  }));
}

void VolumePlugins::run_delete(const HostVolume& volume, std::function<void(Status)> done) {
  StringMap env = environment_for(volume);
  env["DHV_CREATED_PATH"] = volume.host_path;
  run(volume.plugin_id, "delete", env, [plugin = volume.plugin_id, done = std::move(done)](const auto& end) {
    done(outcome_of(plugin, end));
  });
}

void VolumePlugins::look_at(const HostVolume& volume, Made done) {
  compute(
      executor_, [path = volume.host_path] { return check_exists(path); },
      lifetime_.guard([volume, done = std::move(done)](const Status& found) {
        found ? done(volume) : done(found.error());
      }));
}

void VolumePlugins::run_create(const HostVolume& volume, Made done) {
  StringMap env = environment_for(volume);
  env["DHV_CAPACITY_MIN_BYTES"] = std::to_string(volume.requested_capacity_min_bytes);
  env["DHV_CAPACITY_MAX_BYTES"] = std::to_string(volume.requested_capacity_max_bytes);
  run(volume.plugin_id, "create", env, [volume, done = std::move(done)](const Result<ProgramEnd>& end) {
    if (const Status ran = outcome_of(volume.plugin_id, end); !ran) return done(ran.error());
    const Result<Answer> answer = from_json<Answer>(end->output);
    if (!answer || !answer->path.starts_with('/') || answer->bytes < 0) {
      return done(make_error(ErrorKind::unavailable,
                             R"(the host volume plugin {} did not print {{"path": "/...", "bytes": N}})",
                             quote(volume.plugin_id)));
    }
    HostVolume made = volume;
    made.host_path = answer->path;
    made.capacity_bytes = answer->bytes;
    done(std::move(made));
  });
}

void VolumePlugins::run(const std::string& plugin, const std::string& operation, const StringMap& env,
                        ProgramCallback done) {
  const std::string file = std::filesystem::path(plugin).filename();
  Program program{.argv = {plugin_dir_ + "/" + file, operation},
                  .env = agent_environment(),
                  .timeout = operation == "fingerprint" ? 5s : call_timeout};
  program.env["DHV_OPERATION"] = operation;
  for (const auto& [name, value] : env) {
    program.env[name] = value;
  }
  const uint64_t call = ++last_call_;
  calls_[call] = run_program(executor_, poller_, std::move(program),
                             [this, call, done = std::move(done)](Result<ProgramEnd> end) {
                               const auto finished = calls_.extract(call);
                               done(std::move(end));
                             });
}

StringMap VolumePlugins::environment_for(const HostVolume& volume) const {
  return {{"DHV_VOLUMES_DIR", volumes_dir_},
          {"DHV_PLUGIN_DIR", plugin_dir_},
          {"DHV_NAMESPACE", volume.namespace_},
          {"DHV_VOLUME_NAME", volume.name},
          {id_variable, volume.id},
          {"DHV_NODE_ID", volume.node_id},
          {"DHV_NODE_POOL", volume.node_pool},
          {"DHV_PARAMETERS", volume.parameters.empty() ? "{}" : to_json(volume.parameters)}};
}

}  // namespace berth::host
