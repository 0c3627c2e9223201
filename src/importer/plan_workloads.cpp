#include <algorithm>
#include <iterator>
#include <utility>

#include "base/shell.hpp"
#include "importer/job_translation.hpp"
#include "importer/plan.hpp"
#include "importer/plan_volumes.hpp"
#include "model/job_validation.hpp"

namespace berth::importer {
namespace {

// As the command line names it.
std::string operand_for(const Job& job) {
  return job.namespace_ == default_namespace ? *job.id : *job.namespace_ + "/" + *job.id;
}

bool is_called(const Job& job, const std::string& name) {
  return name == operand_for(job) || name == *job.namespace_ + "/" + *job.id;
}

const Job* same_job_in(const Workloads& cluster, const Job& job) {
  const auto found = std::ranges::find_if(cluster.jobs, [&](const StoredJob& other) {
    return other.job.id == job.id && other.job.namespace_ == job.namespace_;
  });
  return found == cluster.jobs.end() ? nullptr : &found->job;
}

void add_plugins_of(const Job& job, std::set<std::string>& plugins) {
  for (const TaskGroup& group : job.task_groups) {
    for (const Task& task : group.tasks) {
      if (task.csi_plugin_config) plugins.insert(task.csi_plugin_config->id);
    }
  }
}

// Why the job must not run in Berth now, as far as Nomad goes. One sentence may come several times.
std::vector<std::string> clashes_of(const Situation& situation, const Job& job) {
  std::vector<std::string> clashes;
  const auto add = [&](std::vector<std::string> more) {
    std::ranges::move(more, std::back_inserter(clashes));
  };
  for (const VolumeUse& use : volume_uses(job)) {
    if (!situation.nomad.unread.empty())
      clashes.emplace_back("not all of Nomad could be read, so its volumes are not known to be free");
    if (use.request->type != "csi") {
      add(situation.holds.on_host_volume(use));
      continue;
    }
    // Berth may know a volume that Nomad has under another ID, or no longer has.
    for (const Workloads* cluster : {&situation.nomad, &situation.berth}) {
      for (const StoredCsiVolume& stored : cluster->csi_volumes) {
        if (!asks_for(use, stored.volume.namespace_, stored.volume.id.text)) continue;
        add(situation.holds.on_disk(stored, *use.request));
        if (cluster == &situation.berth) add(foreign_attachments(situation.berth, stored, *use.request));
      }
    }
  }
  return clashes;
}

// Berth would start the job on whichever of its volumes came, and with nobody to ask Nomad first.
void check_volumes_are_there(const Situation& situation, const Job& job, Step& step) {
  const auto await = [&](const Step& volume) {
    const Finding& finding = volume.finding;
    if (finding.verdict == Verdict::present) return;
    step.judge(finding.verdict <= Verdict::follows ? Verdict::follows : Verdict::held,
               fmt::format("it needs the {} {}", finding.kind, quote(finding.name)));
  };
  for (const VolumeUse& use : volume_uses(job)) {
    const auto is_asked_for = [&](const StoredCsiVolume& one) {
      return asks_for(use, one.volume.namespace_, one.volume.id.text);
    };
    if (use.request->type != "csi") {
      for (const StoredHostVolume& stored : situation.nomad.host_volumes) {
        if (asks_for(use, stored.volume.namespace_, stored.volume.name))
          await(host_volume_step(situation, stored));
      }
      if (use.request->sticky)
        step.finding.warnings.emplace_back(
            "its sticky claims are not imported, so each allocation chooses anew");
    } else if (std::ranges::any_of(situation.nomad.csi_volumes, is_asked_for)) {
      for (const StoredCsiVolume& stored : situation.nomad.csi_volumes) {
        if (is_asked_for(stored)) await(csi_volume_step(situation, stored));
      }
    } else if (std::ranges::none_of(situation.berth.csi_volumes, is_asked_for)) {
      step.judge(Verdict::held, fmt::format("neither cluster has its volume {}", quote(use.request->source)));
    }
  }
}

// Work that happens once, or once at each launch, must not happen in both clusters.
void check_runs_once(const Situation& situation, const Job& original, Step& step) {
  for (const Straggler& alloc : situation.nomad.stragglers) {
    const bool is_its_own = alloc.job->id == original.id && alloc.job->namespace_ == original.namespace_;
    if (is_its_own && runs_to_completion(original) && !is_vouched_for(alloc, situation.options.nodes_off))
      step.judge(Verdict::held,
                 fmt::format("{}, and may be doing its work; {}", mention_of(alloc), remedy_for(alloc)));
  }
  const bool launches = original.periodic && original.periodic->enabled.value_or(true);
  const bool is_at_work = runs_to_completion(original) && !is_template(original) && original.status != "dead";
  if (is_stopped(original) || !(launches || is_at_work)) return;
  step.judge(Verdict::held,
             fmt::format("both clusters would do its work; run `nomad job stop {}`", job_operands(original)));
}

// Why a job is imported only if it is named. Empty for one that is meant to run.
std::string_view dormancy_of(const Job& job) {
  if (is_stopped(job)) return "it is stopped in Nomad";
  return runs_to_completion(job) && !is_template(job) ? "it would do its work a second time" : "";
}

Step job_step(const Situation& situation, const StoredJob& stored) {
  const Job& original = stored.job;
  const Job job = as_submitted(original);
  const Job* own = same_job_in(situation.berth, job);
  const bool is_named = !situation.options.jobs.empty();
  Step step{{.kind = "job", .namespace_ = *job.namespace_, .name = *job.id},
            JobRegisterRequest{.job = job,
                               .submission = stored.submission,
                               .enforce_index = true,
                               .job_modify_index = own != nullptr ? own->job_modify_index.value_or(0) : 0}};
  const std::string command = fmt::format("an import with `-apply {}`", shell_word(operand_for(job)));

  const std::string_view dormancy = is_named ? "" : dormancy_of(original);
  const bool runs_here = own != nullptr && !is_stopped(*own);
  if (own != nullptr && !runs_here && !is_named) {
    step.judge(Verdict::skipped, fmt::format("it is stopped in Berth; {} starts it", command));
    return step;
  }
  if (runs_here && !judge_existing(step, same_spec(job, as_submitted(*own)),
                                   situation.options.overwrite && dormancy.empty())) {
    for (const std::string& clash :
         may_run(*own) ? clashes_of(situation, *own) : std::vector<std::string>()) {
      step.judge(Verdict::held, "it runs in Berth although " + clash);
    }
    return step;
  }
  if (!dormancy.empty()) {
    step.judge(Verdict::skipped, fmt::format("{}; {} starts it", dormancy, command));
    return step;
  }

  const JobFindings findings = validate_job(job);
  step.finding.warnings = messages_of(findings, Severity::warning);
  std::ranges::copy(stored.unknown_keys, std::back_inserter(step.finding.warnings));
  for (std::string& error : messages_of(findings, Severity::error)) {
    step.judge(Verdict::refused, std::move(error));
  }
  if (step.finding.verdict == Verdict::refused) return step;
  check_runs_once(situation, original, step);
  for (std::string& clash : clashes_of(situation, job)) {
    step.judge(Verdict::held, std::move(clash));
  }
  check_volumes_are_there(situation, job, step);
  if (step.finding.verdict == Verdict::held)
    step.judge(Verdict::held, fmt::format("afterwards, {} starts it", command));
  return step;
}

Status check_names_are_known(const Workloads& nomad, const Options& options) {
  for (const std::string& name : options.jobs) {
    const auto fits = [&](const StoredJob& stored) {
      return is_called(stored.job, name) && !is_child(stored.job);
    };
    if (std::ranges::none_of(nomad.jobs, fits))
      return not_found("Nomad has no job {} to import; outside the default namespace, write NAMESPACE/ID",
                       quote(name));
  }
  for (const CsiVolume& file : options.volume_files) {
    const auto fits = [&](const StoredCsiVolume& stored) {
      return file_for(options, stored.volume) == &file;
    };
    if (std::ranges::none_of(nomad.csi_volumes, fits)) {
      return not_found(
          "the -volume-file for {} repeats another, or fits no volume of Nomad's; check its namespace",
          quote(file.id.text));
    }
  }
  return {};
}

bool is_chosen(const Job& job, const Options& options) {
  const auto names_it = [&](const std::string& name) { return is_called(job, name); };
  return options.with_jobs && !is_child(job) &&
         (options.jobs.empty() || std::ranges::any_of(options.jobs, names_it));
}

}  // namespace

Result<Plan> plan_workloads(const Workloads& nomad, const Workloads& berth, const Options& options) {
  if (const Status known = check_names_are_known(nomad, options); !known && nomad.unread.empty())
    return known.error();
  Situation situation{nomad, berth, options, NomadHolds(nomad, options.nodes_off)};
  for (const StoredJob& stored : berth.jobs) {
    if (may_run(stored.job)) add_plugins_of(stored.job, situation.coming_plugins);
  }
  // The jobs of plugins are judged twice, since the verdicts of others depend on theirs.
  for (const StoredJob& stored : nomad.jobs) {
    std::set<std::string> plugins;
    add_plugins_of(stored.job, plugins);
    if (!plugins.empty() && is_chosen(stored.job, options) &&
        job_step(situation, stored).finding.verdict <= Verdict::follows) {
      situation.coming_plugins.merge(plugins);
    }
  }

  Plan plan;
  int64_t children = 0;
  for (const StoredJob& stored : nomad.jobs) {
    if (is_chosen(stored.job, options)) plan.steps.push_back(job_step(situation, stored));
    if (is_child(stored.job) && may_run(stored.job)) ++children;
  }
  for (const StoredCsiVolume& stored : nomad.csi_volumes) {
    plan.steps.push_back(csi_volume_step(situation, stored));
  }
  for (const StoredHostVolume& stored : nomad.host_volumes) {
    plan.steps.push_back(host_volume_step(situation, stored));
  }
  if (children > 0) {
    plan.remarks.push_back(fmt::format("Nomad has {} of periodic or parameterized jobs, left to finish there",
                                       count_of(children, "unfinished run")));
  }
  return plan;
}

}  // namespace berth::importer
