#include "agent/process.hpp"

#include <csignal>
#include <optional>
#include <utility>

#include <fcntl.h>
#include <sys/resource.h>

#include "agent/agent.hpp"
#include "agent/agent_tls.hpp"
#include "agent/data_directory.hpp"
#include "agent/exposure.hpp"
#include "agent/logging.hpp"
#include "agent/service_manager.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "host/machine.hpp"
#include "net/system_random.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {
namespace {

Result<Plan> make_plan(const config::Sources& sources, cli::Console& console) {
  Plan plan{.loaded = config::load(sources)};
  config::Findings& findings = plan.loaded.findings;
  if (!has_errors(findings.for_start())) {
    plan.addresses = resolve_addresses(plan.config(), host::list_interfaces(), findings);
  }
  if (!has_errors(findings.for_start())) return plan;
  console.write(cli::Stream::err, render(findings.for_start()));
  return invalid("the agent cannot start with this configuration");
}

void reload(const config::Sources& sources, const Surroundings& around, Logging& logging) {
  const config::Loaded loaded = config::load(sources);
  for (const Diagnostic& diagnostic : loaded.findings.for_start()) {
    if (diagnostic.severity == Severity::error) {
      return log::error("the configuration was not reloaded: {}", to_string(diagnostic));
    }
  }
  logging.reload(loaded.config);
  around.tls.reload(loaded.config.tls, around.loop.wall_time());
  log::info("log_level is now {}; settings outside the tls block change at the next start",
            to_lower(loaded.config.log_level));
}

Result<std::unique_ptr<DataDirectory>> open_data_directory(const config::Loaded& loaded) {
  if (!loaded.config.data_dir.empty()) return DataDirectory::open(loaded.config.data_dir);
  return loaded.dev ? DataDirectory::make_temporary() : DataDirectory::open(loaded.config.client.state_dir);
}

// Each connection and each task costs a descriptor. Returns the former limit, which tasks get back:
// a high one breaks programs that use select() or close every possible descriptor.
int64_t raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  const rlim_t former = std::exchange(limit.rlim_cur, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(former);
}

// Once a process has threads, the kernel pauses it for many milliseconds each time that its table doubles.
void reserve_descriptors() {
  constexpr int highest = 4095;
  const Descriptor spare(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest));
}

void announce(const Plan& plan) {
  const config::AgentConfig& config = plan.config();
  std::vector<std::string> roles;
  if (config.server.enabled) roles.emplace_back("server");
  if (config.client.enabled) roles.emplace_back("client");
  log::info("Berth {}: {} is a {} in datacenter {} of region {}", berth_version(), quote(config.name),
            join(roles, " and "), quote(config.datacenter), quote(config.region));
  log::info("data directory: {}", config.data_dir);

  for (const config::Endpoint& endpoint : plan.addresses.http) {
    log::info("API: {}://{}", config.tls.http ? "https" : "http", to_string(endpoint));
  }
  if (config.server.enabled) log::info("clients connect to {}", to_string(plan.addresses.advertised_rpc));
  for (const std::string& warning : exposure_warnings(plan)) {
    log::warn("{}", warning);
  }
  if (plan.loaded.dev) log::info("development mode: tasks end with the agent; Ctrl-C stops it");
}

Status serve(const Surroundings& around, const config::Sources& sources, Logging& logging,
             const ServiceManager& manager) {
  net::EventLoop& loop = around.loop;
  Agent agent;
  int signals = 0;
  bool is_for_good = false;
  const auto end = [&] { agent.leave(loop, is_for_good, [&loop] { loop.stop(); }); };
  const auto stop = [&] {
    ++signals;
    if (signals == 1 && !sources.dev) {
      log::info("stopping; tasks keep running");
      end();
    } else if (signals == 1) {
      log::info("stopping all tasks; a second signal kills them");
      agent.stop_tasks(end);
    } else if (signals == 2 && sources.dev) {
      log::info("killing all tasks; a third signal ends the wait");
      agent.kill_tasks();
    } else {
      loop.stop();
    }
  };
  bool is_leaving = false;
  const auto leave = [&](bool may_drain) {
    if (!is_leaving) manager.stopping();
    is_for_good = may_drain;
    const std::optional<DrainSpec> drain = shutdown_drain(around.plan);
    if (std::exchange(is_leaving, true) || !may_drain || !drain) return stop();
    log::info("draining this node before stopping; another signal ends the wait");
    agent.drain(loop, *drain, [&](const Status& drained) {
      if (!drained) log::error("the node was not drained: {}", drained.error().message);
      if (signals == 0) stop();
    });
  };
  const config::AgentConfig& config = around.plan.config();
  const Subscription interrupt = loop.on_signal(SIGINT, [&] { leave(config.leave_on_interrupt); });
  const Subscription terminate = loop.on_signal(SIGTERM, [&] { leave(config.leave_on_terminate); });
  // For a service manager that starts the agent again at once.
  const Subscription restart = loop.on_signal(SIGUSR2, [&] { leave(false); });
  const Subscription hang_up = loop.on_signal(SIGHUP, [&] {
    if (!is_leaving) manager.reloading();
    reload(sources, around, logging);
    if (!is_leaving) manager.ready();
  });

  if (Status started = agent.start(around); !started) return started;
  announce(around.plan);
  manager.ready();
  loop.run();
  return {};
}

}  // namespace

Result<int> run_agent(const config::Sources& sources, cli::Console& console) {
  const ServiceManager manager;
  Result<Plan> plan = make_plan(sources, console);
  if (!plan) return plan.error();
  config::AgentConfig& config = plan->loaded.config;

  const Result<std::unique_ptr<DataDirectory>> directory = open_data_directory(plan->loaded);
  if (!directory) return directory.error();
  complete(config, host::host_name(), (*directory)->path());

  Logging logging;
  if (const Status started = logging.start(config); !started) return started.error();
  for (const Diagnostic& warning : plan->loaded.findings.for_start()) {
    // The log line has a level of its own, so the diagnostic need not say "warning".
    log::warn("{}", to_string(Diagnostic{warning.at, warning.problem, warning.hint}));
  }

  AgentTls tls;
  if (const Status loaded = tls.start(config, std::chrono::system_clock::now()); !loaded)
    return loaded.error();

  const int64_t max_open_files = raise_open_file_limit();
  reserve_descriptors();
  net::SystemRandom random;
  net::EventLoop loop;
  const Surroundings around{*plan,          loop, random,        !(*directory)->is_temporary(),
                            max_open_files, tls,  logging.feed()};
  if (const Status served = serve(around, sources, logging, manager); !served) return served.error();
  return cli::exit_success;
}

}  // namespace berth::agent
