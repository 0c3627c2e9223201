#include "cli/job_input.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "cli/local_files.hpp"
#include "hcl/limits.hpp"
#include "hcl/source.hpp"
#include "model/job_defaults.hpp"
#include "model/job_validation.hpp"
#include "model/schedule.hpp"
#include "tzdb/system_zones.hpp"

namespace berth::cli {
namespace {

Result<hcl::VariableInputs> read_variables(const Arguments& arguments, const Console& console) {
  hcl::VariableInputs inputs{.environment = console.variables("BERTH_VAR_"),
                             .flags = arguments.all("var"),
                             .strict = arguments.on("hcl2-strict", true)};
  inputs.environment.merge(console.variables("NOMAD_VAR_"));
  for (const std::string& path : arguments.all("var-file")) {
    Result<std::string> bytes = read_local_file(path, hcl::max_file_bytes);
    if (!bytes) return bytes.error().within("-var-file");
    inputs.files.push_back({path, *std::move(bytes)});
  }
  return inputs;
}

std::string as_utf8(std::string_view bytes) {
  Diagnostics ignored;
  const hcl::SourceRef source = hcl::load_source("", bytes, ignored);
  return source ? source->text() : "";
}

JobSubmission submission_of(std::string_view bytes, const hcl::VariableInputs& variables, bool is_json) {
  JobSubmission submission{.source = as_utf8(bytes), .format = is_json ? "json" : "hcl2"};
  if (is_json) return submission;
  for (const auto& [name, value] : variables.environment) {
    // The environment may hold values, secret ones too, that are meant for other jobs.
    if (submission.source.find("var." + name) != std::string::npos) submission.variable_flags[name] = value;
  }
  for (const std::string& flag : variables.flags) {
    const size_t equals = flag.find('=');
    if (equals != std::string::npos)
      submission.variable_flags[flag.substr(0, equals)] = flag.substr(equals + 1);
  }
  for (const hcl::VariableFile& file : variables.files) {
    submission.variables += as_utf8(file.bytes);
    if (!submission.variables.ends_with('\n')) submission.variables += '\n';
  }
  return submission;
}

}  // namespace

std::vector<Flag> job_input_flags(std::vector<Flag> more) {
  more.insert(
      more.begin(),
      {
          {"var", "name=value",
           "Set one of the file's variables. May be repeated. NOMAD_VAR_name does the same."},
          {"var-file", "path", "Read variables from a file. May be repeated."},
          {"json", "", "The file is the API's JSON, with or without an outer \"Job\"."},
          {"hcl1", "", "Read the file as Nomad did before 1.0."},
          {"hcl2-strict", "", "Refuse a -var-file that sets an undeclared variable. On unless =false."},
          {"consul-namespace", "name", "Store this Consul namespace in the job."},
          {"vault-namespace", "name", "Store this Vault namespace in the job."},
      });
  return more;
}

Result<JobInput> read_job_input(Session& session) {
  const Arguments& arguments = session.arguments();
  if (arguments.on("json") && arguments.on("hcl1")) return invalid("-json and -hcl1 cannot be used together");
  const std::string path = session.operand(0);
  const Result<InputFile> input = read_input(path);
  if (!input) return input.error();
  const auto variables = read_variables(arguments, session.console());
  if (!variables) return variables.error();

  LocalEnvironment environment(std::filesystem::path(path).parent_path(), session.console().variable("HOME"));
  jobspec::JobFile file = jobspec::parse_job_file(input->name, input->bytes,
                                                  {.variables = *variables,
                                                   .hcl1 = arguments.on("hcl1"),
                                                   .json = arguments.on("json"),
                                                   .environment = &environment});
  if (file.job && arguments.given("consul-namespace"))
    file.job->consul_namespace = arguments.text("consul-namespace");
  if (file.job && arguments.given("vault-namespace"))
    file.job->vault_namespace = arguments.text("vault-namespace");
  JobSubmission submission = submission_of(input->bytes, *variables, file.is_api_json);
  return JobInput{std::move(file), std::move(submission)};
}

JobFindings check_locally(const Job& written) {
  Job job = written;
  apply_defaults(job);
  JobFindings findings = validate_job(job);
  // The server may well have a database that this machine lacks.
  check_time_zone(job, tzdb::system_zones().get(), Severity::warning, findings);
  return findings;
}

std::vector<std::string> new_warnings(std::string_view warnings, std::span<const JobFinding> known) {
  constexpr std::string_view bullet = "\n* ";
  const std::vector<std::string> seen = messages_of(known, Severity::warning);
  // The first bullet follows a heading that only counts them.
  if (const size_t first = warnings.find(bullet); first != std::string_view::npos) {
    warnings.remove_prefix(first + bullet.size());
  }
  std::vector<std::string> fresh;
  while (!warnings.empty()) {
    const size_t end = std::min(warnings.find(bullet), warnings.size());
    const std::string item(trim(warnings.substr(0, end)));
    if (!item.empty() && std::ranges::count(seen, item) == 0) fresh.push_back(item);
    warnings.remove_prefix(std::min(end + bullet.size(), warnings.size()));
  }
  return fresh;
}

}  // namespace berth::cli
