#include "job_plan.hpp"

#include "jobspec/job_file.hpp"

namespace berth::sim {
namespace {

std::string job_file(const JobPlan& plan) {
  std::string in_group = plan.in_group + "\n";
  if (plan.type == "service" && !plan.rolls) in_group += "update { max_parallel = 0 }\n";
  if (plan.rolls) in_group += "update {\n health_check = \"task_states\"\n min_healthy_time = \"2s\"\n}\n";
  if (plan.port) in_group += fmt::format("network {{\n port \"main\" {{ static = {} }}\n}}\n", *plan.port);
  if (plan.type != "system") {
    in_group += R"(
      reschedule {
        attempts       = 0
        delay          = "5s"
        delay_function = "constant"
        unlimited      = true
      })";
    in_group += "\n";
  }
  std::string in_task = fmt::format("resources {{ memory = {} }}\n{}", plan.memory_mb, plan.in_task);
  if (!plan.machine.empty()) {
    in_group += fmt::format("constraint {{\n attribute = \"${{node.unique.name}}\"\n value = \"{}\"\n}}\n",
                            plan.machine);
  }
  for (const std::string& volume : plan.volumes) {
    in_group += fmt::format(R"(
      volume "{0}" {{
        type            = "csi"
        source          = "{0}"
        access_mode     = "{1}"
        attachment_mode = "file-system"
        read_only       = {2}
      }})",
                            volume, plan.mode, plan.read_only);
    in_task += fmt::format("\nvolume_mount {{\n volume = \"{0}\"\n destination = \"/{0}\"\n}}", volume);
  }
  return fmt::format(R"(
    job "{}" {{
      type = "{}"
      group "main" {{
        count = {}
        restart {{
          attempts = 1
          delay    = "1s"
          interval = "1m"
          mode     = "fail"
        }}
        {}
        task "{}" {{
          driver = "fake"
          env {{ VERSION = "{}" }}
          {}
        }}
      }}
    }})",
                     plan.id, plan.type, plan.count, in_group, plan.id, plan.version, in_task);
}

}  // namespace

std::string registration_of(const JobPlan& plan) {
  const jobspec::JobFile file = jobspec::parse_job_file("job.hcl", job_file(plan));
  BERTH_ASSERT(file.job.has_value());
  return R"({"Job":)" + to_json(file.job) + "}";
}

}  // namespace berth::sim
