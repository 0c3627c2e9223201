#include <set>

#include "base/text.hpp"
#include "model/cron.hpp"
#include "model/validation/checks.hpp"

// When a job starts: `periodic`, `parameterized` and `depends_on`.
namespace berth::validation {
namespace {

constexpr size_t max_crons = 100;
constexpr size_t max_dependencies = 64;

void check_cron(const Report& report, std::string_view field, std::string_view expression) {
  const Result<Cron> cron = Cron::parse(expression);
  if (!cron) {
    report.error(field,
                 fmt::format("{} is not a cron expression: {}", quote(expression), cron.error().message));
  } else if (!cron->next_after({})) {
    report.warn(field,
                fmt::format("{} names no date that exists, so it launches nothing", quote(expression)));
  }
}

void check_cap(const Report& report, std::optional<int> max_running) {
  if (max_running) report.at_least("max_running", *max_running, 1);
}

void check_periodic(const Report& report, const PeriodicConfig& periodic) {
  check_cap(report, periodic.max_running);
  if (!*periodic.enabled) return;
  if (periodic.spec->empty() == periodic.specs.empty()) {
    return report.error("", "exactly one of crons and cron is required");
  }
  if (!report.one_of("spec_type", *periodic.spec_type, {"cron"})) return;
  if (periodic.specs.size() > max_crons) {
    return report.error("specs", fmt::format("crons has more than the limit of {} expressions", max_crons));
  }
  for (const std::string& expression : periodic.specs) {
    check_cron(report, "specs", expression);
  }
  if (!periodic.spec->empty()) {
    check_cron(report, "spec", *periodic.spec);
    report.warn("spec", "cron is deprecated", "write crons = [...]");
  }
}

void check_parameters(const Report& report, const ParameterizedJobConfig& parameters, const Job& job) {
  report.one_of("payload", parameters.payload, {"optional", "required", "forbidden"});
  const std::set<std::string_view> required(parameters.meta_required.begin(), parameters.meta_required.end());
  for (const std::string& key : parameters.meta_optional) {
    if (required.contains(key)) {
      report.error("meta_optional", fmt::format("{} is in both meta_required and meta_optional", quote(key)));
    }
  }
  check_cap(report, parameters.max_running);
  if (parameters.max_running && job.periodic) {
    report.error("max_running",
                 "what this job dispatches is periodic and never ends, so it cannot take turns",
                 "set max_running in the periodic block");
  }
}

void check_dependencies(const Report& report, const Job& job) {
  if (job.depends_on.size() > max_dependencies) {
    return report.error("depends_on", fmt::format("the job has more than the limit of {} depends_on blocks",
                                                  max_dependencies));
  }
  std::set<std::string_view> named;
  for (size_t i = 0; i < job.depends_on.size(); ++i) {
    const auto& [other, condition] = job.depends_on[i];
    const Report block = report.in_item("depends_on", i, "depends_on", other);
    block.one_of("condition", condition, {"", "healthy", "complete"});
    if (other.empty() || other.find_first_of(std::string_view(" \t\r\n\0", 5)) != std::string::npos) {
      block.error("", "the label must be a job's ID");
    } else if (other == job.id) {
      block.error("", "a job cannot wait for itself");
    } else if (!named.insert(other).second) {
      block.error("", "another depends_on block names this job");
    }
  }
}

}  // namespace

void check_launch(const Report& report, const Job& job) {
  const auto launcher = [&](std::string_view field, std::string_view name) {
    Report block = report.in(field, name);
    if (!runs_to_completion(job)) block.error("", "this block is for batch and sysbatch jobs only");
    return block;
  };
  if (job.periodic) check_periodic(launcher("periodic", "periodic"), *job.periodic);
  if (job.parameterized_job) {
    check_parameters(launcher("parameterized_job", "parameterized"), *job.parameterized_job, job);
  }
  check_dependencies(report, job);
}

}  // namespace berth::validation
