#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/session.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view example_job =
    R"hcl(# Start a development agent with `berth agent -dev`. Then, in another terminal:
#
#   berth job run example.nomad.hcl
#   berth job status example
#   berth alloc logs -f -job example
#   berth job stop example

# Give it another value with -var greeting=Ahoy.
variable "greeting" {
  type    = string
  default = "Hello"
}

job "example" {
  # A service runs until it is stopped. A "batch" job runs to completion, and
  # a "system" job runs once on every node.
  type = "service"

  # A new version replaces one allocation at a time. If it does not stay up,
  # the job goes back to the last version that did.
  update {
    max_parallel     = 1
    min_healthy_time = "2s"
    auto_revert      = true
  }

  # A group's tasks share a node. Each of its `count` copies is an allocation.
  group "greeters" {
    count = 1

    # A free port is chosen for each allocation. Tasks find it in their
    # environment, as NOMAD_PORT_http.
    network {
      port "http" {}
    }

    # When a task exits, its node starts it again. After these attempts the
    # allocation fails, and another is placed.
    restart {
      attempts = 2
      interval = "10m"
      delay    = "5s"
      mode     = "fail"
    }

    task "greet" {
      # raw_exec runs a command on the node with no isolation. Development
      # agents allow it; on other agents it has to be enabled.
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while true; do echo \"$MESSAGE\"; sleep 5; done"]
      }

      # Variables are filled in when the file is read, and the rest on the node.
      env {
        MESSAGE = "${var.greeting} from ${node.unique.name}, port ${NOMAD_PORT_http}"
      }

      # What is set aside for the task, in MHz and MiB.
      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
)hcl";

std::string without_comments(std::string_view text) {
  std::string kept;
  for (const std::string_view line : split(trim(text), '\n')) {
    if (trim(line).starts_with('#') || (line.empty() && kept.empty())) continue;
    kept += fmt::format("{}\n", line);
  }
  return kept;
}

Result<int> init_job(Session& session) {
  const std::string path = session.operand(0).empty() ? "example.nomad.hcl" : session.operand(0);
  const std::string text =
      session.arguments().on("short") ? without_comments(example_job) : std::string(example_job);
  if (path == "-") {
    session.output().say(text);
    return exit_success;
  }
  if (const Status created = create_local_file(path, text); !created) return created.error();
  session.output().say("Example job file written to " + path);
  return exit_success;
}

}  // namespace

std::vector<Command> job_init_commands() {
  constexpr std::string_view no_templates = "Berth has no variables to keep job templates in yet";
  return {with_session(
      init_job,
      {.name = "job init",
       .operands = "[file]",
       .max_operands = 1,
       .summary = "Write an example job file",
       .description =
           "Writes a small job that runs on a development agent, to example.nomad.hcl unless another "
           "name is given; \"-\" prints it. An existing file is never replaced.",
       .flags = {{"short", "", "Leave the comments out."},
                 {.name = "connect", .refusal = "Berth does not support Consul Connect yet"},
                 {.name = "template", .value = "name", .refusal = no_templates},
                 {.name = "list-templates", .refusal = no_templates}},
       .examples = {"berth job init", "berth job init -short web.nomad.hcl"}})};
}

}  // namespace berth::cli
