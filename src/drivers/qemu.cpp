#include "drivers/qemu.hpp"

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "drivers/config_reader.hpp"
#include "drivers/os_error.hpp"
#include "drivers/shim_driver.hpp"
#include "drivers/task_spec.hpp"

namespace berth::drivers {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// What the emulator itself may use beyond the guest's memory.
constexpr int64_t emulator_allowance_mb = 512;

// With its links followed, so that none leads out of the places allowed.
Result<std::string> find_image(const std::string& image_path, const Launch& launch, Words allowed) {
  if (image_path.empty()) return invalid("config.image_path is missing or empty");
  std::error_code problem;
  std::string image = fs::canonical(fs::path(task_directory(launch)) / image_path, problem);
  if (problem)
    return invalid("config.image_path: cannot open {}: {}", quote(image_path), errno_text(problem.value()));
  allowed.push_back(launch.alloc_root);
  for (const std::string& directory : allowed) {
    const fs::path place = fs::canonical(directory, problem);
    if (!problem && (image + "/").starts_with((place / "").string())) return image;
  }
  return invalid(
      "config.image_path: {} is neither in the allocation's directory nor in this node's image_paths",
      quote(image_path));
}

Result<shim::Spec> plan(const Launch& launch, const QemuOptions& options, const Words& search_path) {
  if (!options.enabled) return invalid("qemu is disabled on this node");
  Result<QemuConfig> config = read_config<QemuConfig>("qemu", launch.config);
  if (!config) return config.error();
  const Result<std::string> image = find_image(config->image_path, launch, options.image_paths);
  if (!image) return image.error();
  config->image_path = *image;
  const Result<Words> command = qemu_command(*config, options, launch);
  if (!command) return command.error();
  const std::string emulator = find_installed(command->front(), search_path);
  if (emulator.empty()) return invalid("{} is not on the agent's PATH", command->front());
  const Result<Account> account = allowed_account(launch.user, {});
  if (!account) return account.error();

  shim::Spec spec = basic_spec(launch, *account);
  set_command(spec, emulator, {command->begin() + 1, command->end()});
  // A job's variables, such as LD_PRELOAD, would reach the emulator and not the guest.
  set_environment(spec, launch.host_env);
  spec.refuses_commands = 1;
  if (config->graceful_shutdown) {
    spec.stop_socket = fmt::format("{}/{}", spec.work_dir, qemu_monitor_socket);
    spec.stop_request = "system_powerdown\n";
  }
  return spec;
}

Words emulator_names(const QemuOptions& options) {
  Words names =
      options.emulators_allowlist.empty() ? Words{"x86_64", "aarch64"} : options.emulators_allowlist;
  for (std::string& name : names) {
    name.insert(0, "qemu-system-");
  }
  return names;
}

// From "QEMU emulator version 7.2.0 (Debian ...)".
std::string version_in(std::string_view text) {
  constexpr std::string_view lead = "version ";
  const size_t at = text.find(lead);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + lead.size());
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

class Qemu final : public ShimDriver {
 public:
  Qemu(QemuOptions options, ProgramFinder finder, ShimRuns runs, const ShimHost& host, Executor& executor)
      : ShimDriver(std::move(runs), host.shim_path),
        options_(std::move(options)),
        search_path_(finder.search_path),
        emulator_(emulator_names(options_), "--version", std::move(finder), executor) {}

  std::string_view name() const override { return "qemu"; }
  FileView file_view() const override { return FileView::host; }

  DriverInfo fingerprint() const override {
    if (!options_.enabled) return {.health_description = "disabled"};
    const Result<std::string>& text = emulator_.version_text();
    if (!text) return {.health_description = text.error().message};
    return ready_with({{"driver.qemu", "1"}, {"driver.qemu.version", version_in(*text)}});
  }

  Subscription watch(std::function<void()> changed) override {
    return options_.enabled ? emulator_.watch(std::move(changed)) : Subscription();
  }

  std::unique_ptr<Run> start(Launch launch, RunCallbacks callbacks) override {
    Limits& limits = launch.limits;
    if (limits.memory_max_mb == 0) limits.memory_max_mb = limits.memory_mb + emulator_allowance_mb;
    return ShimDriver::start(std::move(launch), std::move(callbacks));
  }

 private:
  Planner planner() const override {
    return [options = options_, search_path = search_path_](const Launch& launch) {
      return plan(launch, options, search_path);
    };
  }

  QemuOptions options_;
  Words search_path_;
  InstalledProgram emulator_;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_qemu(QemuOptions options, ProgramFinder finder, ShimHost host,
                                          Executor& executor, Poller& poller) {
  Result<ShimRuns> runs = ShimRuns::open(host, executor, poller);
  if (!runs) return runs.error();
  return std::make_unique<Qemu>(std::move(options), std::move(finder), *std::move(runs), host, executor);
}

}  // namespace berth::drivers
