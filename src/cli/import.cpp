#include <algorithm>
#include <iterator>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "cli/commands.hpp"
#include "cli/import_connections.hpp"
#include "cli/import_reading.hpp"
#include "cli/import_view.hpp"
#include "cli/import_writing.hpp"
#include "cli/local_files.hpp"
#include "importer/plan.hpp"
#include "jobspec/volume_file.hpp"

namespace berth::cli {
namespace {

constexpr int exit_needs_attention = 2;
constexpr Duration plugin_poll_interval = 250ms;

Result<importer::Options> import_options(const Arguments& arguments) {
  importer::Options options{.overwrite = arguments.on("overwrite"),
                            .with_jobs = !arguments.on("no-jobs"),
                            .exposes_variables = arguments.on("expose-variables"),
                            .jobs = arguments.positional(),
                            .nodes_off = arguments.all("node-off")};
  if (!options.with_jobs && !options.jobs.empty())
    return invalid("-no-jobs cannot be used with the names of jobs");
  for (const std::string& path : arguments.all("volume-file")) {
    const Result<InputFile> input = read_input(path);
    if (!input) return input.error();
    jobspec::VolumeFile file = jobspec::parse_volume_file(input->name, input->bytes);
    if (has_errors(file.diagnostics)) return invalid("{}", render(file.diagnostics));
    if (!file.csi) return invalid("{} does not specify a CSI volume", quote(path));
    options.volume_files.push_back(*std::move(file.csi));
  }
  return options;
}

// Berth's side must be known in full, or what it holds could be overwritten unseen.
template <class Inventory>
Result<Inventory> whole(Result<Inventory> inventory) {
  if (!inventory) return inventory.error().within("cannot read Berth");
  if (!inventory->unread.empty()) return failure("cannot read Berth: {}", inventory->unread.front());
  return inventory;
}

// Settings are written in one go. Jobs and volumes take rounds, each planned from what both clusters hold
// just then: plugins let volumes be registered, and those let their jobs start.
class Import {
 public:
  Import(ImportConnections clusters, importer::Options options, Duration plugin_wait)
      : clusters_(std::move(clusters)), options_(std::move(options)), plugin_wait_(plugin_wait) {}

  Status plan() {
    const Result<importer::Settings> nomad = read_settings(clusters_.nomad);
    if (!nomad) return nomad.error().within("cannot read Nomad (-from)");
    const Result<importer::Settings> berth = whole(read_settings(clusters_.berth));
    if (!berth) return berth.error();
    settings_ = plan_settings(*nomad, *berth, options_);
    unread_settings_ = nomad->unread;
    return plan_round();
  }

  Status apply(Output& output) {
    applied_ = true;
    take_steps(settings_);
    Status planned = plan_round();
    while (planned && (take_steps(workloads_) || await_plugins(output))) {
      planned = plan_round();
    }
    for (importer::Step& step : workloads_.steps) {
      if (step.finding.verdict == importer::Verdict::follows)
        step.judge(importer::Verdict::held, "run the import again when that is so");
    }
    return planned;
  }

  ImportReport report() const {
    ImportReport report{.applied = applied_, .unread = unread_workloads_};
    std::ranges::copy(unread_settings_, std::back_inserter(report.unread));
    for (const importer::Plan* plan : {&settings_, &workloads_}) {
      std::ranges::transform(plan->steps, std::back_inserter(report.objects), &importer::Step::finding);
      std::ranges::copy(plan->remarks, std::back_inserter(report.remarks));
    }
    return report;
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;
  static Key key_of(const importer::Finding& finding) {
    return {finding.kind, finding.namespace_, finding.name};
  }

  Status plan_round() {
    const Result<importer::Workloads> berth = whole(read_workloads(clusters_.berth, Side::berth));
    if (!berth) return berth.error();
    // Last, so that it is the freshest.
    const Result<importer::Workloads> nomad = read_workloads(clusters_.nomad, Side::nomad);
    if (!nomad) return nomad.error().within("cannot read Nomad (-from)");
    Result<importer::Plan> plan = plan_workloads(*nomad, *berth, options_);
    if (!plan) return plan.error();
    workloads_ = *std::move(plan);
    unread_workloads_ = nomad->unread;
    // Nothing is tried twice. But a job that has been imported and now clashes with Nomad must say so.
    for (importer::Step& step : workloads_.steps) {
      const auto outcome = outcomes_.find(key_of(step.finding));
      if (outcome != outcomes_.end() && step.finding.verdict != importer::Verdict::held)
        step.finding = outcome->second;
    }
    return {};
  }

  // Whether there were any.
  bool take_steps(importer::Plan& plan) {
    const size_t before = outcomes_.size();
    for (importer::Step& step : plan.steps) {
      if (step.finding.verdict != importer::Verdict::import) continue;
      take_step(clusters_.berth, step);
      outcomes_[key_of(step.finding)] = step.finding;
    }
    return outcomes_.size() > before;
  }

  // Whether a plugin that a volume waits for has become healthy.
  bool await_plugins(Output& output) {
    std::set<std::string> awaited;
    for (const importer::Step& step : workloads_.steps) {
      const auto* volume = std::get_if<CsiVolume>(&step.object);
      if (volume != nullptr && step.finding.verdict == importer::Verdict::follows)
        awaited.insert(volume->plugin_id);
    }
    if (awaited.empty() || plugin_wait_ <= 0s) return false;
    output.warn(
        fmt::format("Waiting up to {} for plugin {}", format_duration(plugin_wait_), join(awaited, ", ")));
    while (plugin_wait_ > 0s) {
      std::this_thread::sleep_for(plugin_poll_interval);
      plugin_wait_ -= plugin_poll_interval;
      Result<Map<bool>> health = read_plugin_health(clusters_.berth);
      if (health && std::ranges::any_of(awaited, [&](const std::string& id) { return (*health)[id]; }))
        return true;
    }
    return false;
  }

  ImportConnections clusters_;
  importer::Options options_;
  Duration plugin_wait_;  // What is left of it.
  bool applied_ = false;
  importer::Plan settings_;
  importer::Plan workloads_;
  std::vector<std::string> unread_settings_;
  std::vector<std::string> unread_workloads_;
  std::map<Key, importer::Finding> outcomes_;
};

Result<int> import_from_nomad(Session& session) {
  const Arguments& arguments = session.arguments();
  Result<importer::Options> options = import_options(arguments);
  if (!options) return options.error();
  const Result<Duration> wait = parse_duration(arguments.text("wait", "2m"));
  if (!wait) return wait.error().within("-wait");
  Result<ImportConnections> clusters = connect_for_import(arguments, session.console());
  if (!clusters) return clusters.error();

  Import import(*std::move(clusters), *std::move(options), *wait);
  if (const Status planned = import.plan(); !planned) return planned.error();
  const Status finished = arguments.on("apply") ? import.apply(session.output()) : Status();
  const ImportReport report = import.report();
  arguments.on("json") ? session.output().json(to_json(report))
                       : session.output().show(import_sections(report));
  if (!finished) return finished.error().within("the import stopped short, and can be run again");
  return needs_attention(report) ? exit_needs_attention : exit_success;
}

std::vector<Flag> import_flags() {
  std::vector<Flag> flags = {
      {"apply", "", "Import. Without it, nothing is changed."},
      {"overwrite", "",
       "Replace what Berth has under the same name with other content. Never a volume, and with the names of "
       "jobs only those."},
      {"expose-variables", "", "Import variables although Nomad has ACLs and Berth has not."},
      {"no-jobs", "", "Import everything but jobs."},
      {"volume-file", "path",
       "A CSI volume's specification, for its secrets and mount flags, which Nomad does not show. May be "
       "repeated."},
      {"node-off", "name",
       "Vouch that this node of Nomad's is switched off, so that its lost allocations hold nothing back. May "
       "be repeated."},
      {"wait", "duration", "How long to wait for CSI plugins to become healthy in Berth. Default: 2m."},
      {"json", "", "Print the report as JSON."},
      template_flag};
  std::ranges::copy(source_flags(), std::back_inserter(flags));
  return flags;
}

}  // namespace

std::vector<Command> import_commands() {
  return {with_session(
      import_from_nomad,
      {.name = "import",
       .operands = "[job...]",
       .max_operands = any_number,
       .summary = "Take over what a Nomad cluster holds",
       .description =
           "Reads a running Nomad cluster, and reports what would become of its namespaces, node pools, ACL "
           "policies and roles, variables, volumes and jobs. With -apply it writes them to Berth. It changes "
           "nothing in Nomad, and can be repeated.\n"
           "A job is held back while Nomad has one of its volumes or may yet take it. Stop it there, and "
           "then "
           "name it, as ID or NAMESPACE/ID: stopped jobs and batch jobs are imported only by name.\n"
           "The exit code is 2 if anything is held, refused, failed or unread.",
       .flags = import_flags(),
       .examples = {"berth import -from http://10.0.0.5:4646",
                    "berth import -from http://10.0.0.5:4646 -apply shop/db"}})};
}

}  // namespace berth::cli
