#include "agent/process_drivers.hpp"

#include <array>
#include <functional>
#include <string>
#include <utility>

#include "agent/settings.hpp"
#include "base/text.hpp"
#include "drivers/exec.hpp"
#include "drivers/java.hpp"
#include "drivers/qemu.hpp"
#include "drivers/raw_exec.hpp"
#include "drivers/task_spec.hpp"
#include "host/program.hpp"

namespace berth::agent {
namespace {

drivers::IsolationOptions isolation_options(const Plan& plan, const std::string& driver,
                                            const config::ExecConfig& written) {
  const auto& chroot_env = plan.config().client.chroot_env;
  return {.enabled = permits_driver(plan, driver),
          .default_pid_mode = written.default_pid_mode,
          .default_ipc_mode = written.default_ipc_mode,
          .no_pivot_root = written.no_pivot_root,
          .allow_caps = written.allow_caps,
          .denied_host_uids = written.denied_host_uids,
          .denied_host_gids = written.denied_host_gids,
          .chroot_env = {chroot_env.begin(), chroot_env.end()}};
}

drivers::QemuOptions qemu_options(const Plan& plan) {
  const config::QemuConfig& written = plan.loaded.qemu;
  return {.enabled = permits_driver(plan, "qemu"),
          .image_paths = written.image_paths,
          .args_allowlist = written.args_allowlist,
          .emulators_allowlist = written.emulators_allowlist};
}

Result<std::string> printed_by(const std::string& program, const Result<host::ProgramEnd>& end) {
  if (!end) return end.error();
  if (!end->succeeded()) return failure("{} failed with {}", program, end->problem());
  return end->output + end->errors;
}

drivers::ProgramFinder program_finder(net::EventLoop& loop) {
  const auto run = [&loop](std::vector<std::string> argv, std::function<void(Result<std::string>)> done) {
    auto report = [program = argv.front(), done = std::move(done)](const Result<host::ProgramEnd>& end) {
      done(printed_by(program, end));
    };
    return host::run_program(loop, loop, {.argv = std::move(argv), .env = host::agent_environment()},
                             std::move(report));
  };
  return {drivers::search_path(host::agent_environment()), run};
}

}  // namespace

Result<std::vector<std::unique_ptr<drivers::Driver>>> make_process_drivers(const Surroundings& around,
                                                                           const drivers::ShimHost& host) {
  const Plan& plan = around.plan;
  net::EventLoop& loop = around.loop;
  const auto host_for = [&](std::string_view driver) {
    drivers::ShimHost own = host;
    own.runs_dir = fmt::format("{}/{}", plan.config().client.state_dir, driver);
    return own;
  };
  const drivers::ProgramFinder finder = program_finder(loop);
  std::array attempts{
      drivers::make_raw_exec(raw_exec_options(plan), host_for("raw_exec"), loop, loop),
      drivers::make_exec(isolation_options(plan, "exec", plan.loaded.exec), host_for("exec"), loop, loop),
      drivers::make_java(isolation_options(plan, "java", plan.loaded.java), finder, host_for("java"), loop,
                         loop),
      drivers::make_qemu(qemu_options(plan), finder, host_for("qemu"), loop, loop)};

  std::vector<std::unique_ptr<drivers::Driver>> made;
  for (auto& driver : attempts) {
    if (!driver) return driver.error();
    made.push_back(*std::move(driver));
  }
  return made;
}

}  // namespace berth::agent
