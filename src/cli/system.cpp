#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/session.hpp"

namespace berth::cli {
namespace {

Result<int> collect_garbage(Session& session) {
  const auto reply = session.api().put(Target("/v1/system/gc"), "");
  if (!reply) return reply.error();
  return exit_success;
}

Result<int> reconcile_summaries(Session& session) {
  const auto reply = session.api().put(Target("/v1/system/reconcile/summaries"), "");
  if (!reply) return reply.error();
  return exit_success;
}

Result<int> print_version(const Arguments& /*arguments*/, Console& console) {
  console.write(Stream::out, fmt::format("Berth v{}\nCompatible with Nomad v{}\n", berth_version(),
                                         compatible_nomad_version));
  return exit_success;
}

}  // namespace

std::vector<Command> system_commands() {
  return {
      with_session(
          collect_garbage,
          {.name = "system gc",
           .summary = "Collect garbage now",
           .description = "Removes dead jobs, finished evaluations, allocations and deployments, and nodes "
                          "that are down, without waiting for them to grow old. Their logs go too.",
           .examples = {"berth system gc"}}),
      with_session(reconcile_summaries,
                   {.name = "system reconcile summaries",
                    .summary = "Do nothing, for scripts written for Nomad",
                    .description = "Berth changes a job's summary together with what it counts, so there is "
                                   "never anything to put right.",
                    .examples = {"berth system reconcile summaries"}}),
      {.name = "version",
       .summary = "Print Berth's version",
       .description =
           "Prints the version of this program, and the release of Nomad that it is compatible with.",
       .examples = {"berth version"},
       .action = print_version},
  };
}

}  // namespace berth::cli
