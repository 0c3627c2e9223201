#include "agent/commands.hpp"

#include "agent/flags.hpp"
#include "agent/process.hpp"
#include "config/load.hpp"

namespace berth::agent {
namespace {

Result<int> start_agent(const cli::Arguments& arguments, cli::Console& console) {
  const Result<config::Sources> sources = sources_from(arguments);
  if (!sources) return sources.error();
  return run_agent(*sources, console);
}

Result<int> validate(const cli::Arguments& arguments, cli::Console& console) {
  const config::Loaded loaded = config::load({.paths = arguments.positional()});
  console.write(cli::Stream::err, render(loaded.findings.for_validation()));
  if (loaded.findings.has_errors()) return invalid("the configuration is not valid");
  const bool can_start = !has_errors(loaded.findings.for_start());
  console.write(cli::Stream::out, can_start
                                      ? "The configuration is valid.\n"
                                      : "The configuration is valid, but an agent will not start with it.\n");
  return cli::exit_success;
}

}  // namespace

std::vector<cli::Command> commands() {
  return {
      {.name = "agent",
       .summary = "Run a server, a client or both",
       .description =
           "Runs an agent until it gets SIGINT or SIGTERM. A server keeps the cluster's state and "
           "schedules jobs; a client runs their tasks. Tasks outlive the agent, except with -dev.\n"
           "Flags override the configuration files. SIGHUP reads log_level and the TLS certificates again. "
           "SIGUSR2 stops the agent for a restart: it neither drains its node nor gives up its vote.",
       .flags = agent_flags(),
       .examples = {"berth agent -dev", "berth agent -config /etc/nomad.d",
                    "berth agent -client -data-dir /var/lib/berth -servers 10.0.0.5"},
       .action = start_agent},
      {.name = "config validate",
       .operands = "<path>...",
       .min_operands = 1,
       .max_operands = cli::any_number,
       .summary = "Check agent configuration files",
       .description =
           "Merges the files, and the .hcl and .json files of each directory, as an agent would, "
           "and reports every fault. Together they must make a whole configuration.\n"
           "Exits with 0 if it is valid. Settings that Berth would ignore or refuse give warnings.",
       .examples = {"berth config validate /etc/nomad.d", "berth config validate common.hcl client.hcl"},
       .action = validate},
  };
}

}  // namespace berth::agent
