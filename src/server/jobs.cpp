#include "server/jobs.hpp"

#include <algorithm>
#include <set>

#include "model/job_defaults.hpp"
#include "model/job_validation.hpp"
#include "model/scaling_policies.hpp"
#include "model/schedule.hpp"
#include "scheduler/scheduler.hpp"
#include "server/bookkeeping.hpp"
#include "server/deployments.hpp"
#include "server/evaluations.hpp"
#include "server/launches/children.hpp"
#include "server/launches/dependency_rules.hpp"
#include "server/namespaces.hpp"
#include "server/provisioning/job_volumes.hpp"
#include "server/scheduler_config.hpp"

namespace berth::server {
namespace {

using store::JobVersion;

constexpr std::string_view any_region = "global";

Status check_count(const Job& job, const Settings& settings) {
  int64_t count = 0;
  for (const TaskGroup& group : job.task_groups) {
    count += *group.count;
  }
  if (settings.job_max_count == 0 || count <= settings.job_max_count) return {};
  return invalid("the total count of {} is above this cluster's job_max_count of {}", count,
                 settings.job_max_count);
}

void check_against_settings(const Job& job, const Settings& settings, JobFindings& findings) {
  if (*job.region != settings.region) {
    findings.push_back({.path = "region",
                        .message = fmt::format("the job is for region {}, but this cluster is region {}",
                                               quote(*job.region), quote(settings.region))});
  }
  if (*job.priority > settings.job_max_priority) {
    findings.push_back({.path = "priority",
                        .message = fmt::format("priority {} is above this cluster's job_max_priority of {}",
                                               *job.priority, settings.job_max_priority)});
  }
  check_time_zone(job, settings.time_zones.get(), Severity::error, findings);
  if (Status within = check_count(job, settings); !within)
    findings.push_back({.message = within.error().message});
}

Status check_eval_priority(int64_t priority, const Settings& settings) {
  if (priority >= 0 && priority <= settings.job_max_priority) return {};
  return invalid("the evaluation's priority must be from 1 to {}, not {}", settings.job_max_priority,
                 priority);
}

// The words "Enforcing job modify index" are how Nomad's command line recognises this refusal.
Status check_index(const Ref<Job>& existing, uint64_t expected) {
  const uint64_t actual = existing ? *existing->job_modify_index : 0;
  if (actual == expected) return {};
  std::string problem = fmt::format("the job has changed, and its index is now {}", actual);
  if (!existing) problem = "there is no such job";
  if (expected == 0) problem = "the job already exists";
  return make_error(ErrorKind::conflict, "Enforcing job modify index {}: {}", expected, problem);
}

void carry_over(const Job& existing, const JobRegisterRequest& request, Job& job) {
  for (TaskGroup& group : job.task_groups) {
    const TaskGroup* old_group = find_group(existing, *group.name);
    if (old_group == nullptr) continue;
    if (request.preserve_counts) group.count = old_group->count;
    for (Task& task : group.tasks) {
      const Task* old_task = find_task(*old_group, task.name);
      if (request.preserve_resources && old_task != nullptr) task.resources = old_task->resources;
    }
  }
}

void open_summary(Edit& edit, const Job& job) {
  const Ref<JobSummary> stored = edit.state().find<JobSummary>(store::job_key(job));
  JobSummary summary = stored ? *stored : JobSummary{.job_id = *job.id, .namespace_ = *job.namespace_};
  for (const TaskGroup& group : job.task_groups) {
    summary.summary.try_emplace(*group.name);
  }
  if (!stored || summary != *stored) edit.put(std::move(summary));
}

JobWriteReply start_evaluation(Edit& edit, const Job& job, Trigger trigger, int64_t priority) {
  if (is_template(job)) return {.job_modify_index = *job.job_modify_index, .index = edit.index()};
  Evaluation eval = draft_evaluation(edit, job, trigger);
  if (priority != 0) eval.priority = static_cast<int>(priority);
  return {.eval_id = edit.put(std::move(eval))->id,
          .eval_create_index = edit.index(),
          .job_modify_index = *job.job_modify_index,
          .index = edit.index()};
}

// For what no placement failure would explain: an empty node pool, or a system job that suits no node.
void warn_of_missing_nodes(const store::State& state, const Job& job, JobFindings& findings) {
  const std::string& pool = *job.node_pool;
  const auto& nodes = state.table<Node>().rows();
  const auto in_pool = [&pool](const auto& row) { return row.second->node_pool == pool; };
  const auto suits = [&job](const auto& row) { return scheduler::could_run_on(job, *row.second); };
  if (pool != "default" && pool != "all" && std::ranges::none_of(nodes, in_pool)) {
    findings.push_back(
        {.severity = Severity::warning,
         .message = fmt::format("no node is in the pool {}, so the job waits for one", quote(pool))});
  } else if (runs_on_every_node(job) && std::ranges::none_of(nodes, suits)) {
    findings.push_back({.severity = Severity::warning,
                        .message = "no node suits the job's datacenters, drivers and constraints, so it runs "
                                   "nowhere until one does"});
  }
}

// What a version must pass, whether it is submitted, scaled or reverted to.
Status check_against_cluster(const Edit& edit, const Job& job) {
  Status allowed = check_dependencies(edit.state(), job);
  if (allowed) allowed = check_count(job, edit.settings());
  if (allowed) allowed = check_job_can_create(edit.state(), job);
  return allowed;
}

}  // namespace

JobFindings prepare_job(JobRegisterRequest& request, const std::string& namespace_,
                        const Settings& settings) {
  Job& job = *request.job;
  if (!namespace_.empty()) job.namespace_ = namespace_;
  if (job.priority.value_or(0) == 0) job.priority = settings.job_default_priority;
  if (job.region.value_or("").empty() || job.region == any_region) job.region = settings.region;
  apply_defaults(job);
  JobFindings findings = validate_job(job);
  check_against_settings(job, settings, findings);
  const auto& source = request.submission;
  if (source && source->source.size() + source->variables.size() > settings.job_max_source_bytes) {
    findings.push_back({.severity = Severity::warning,
                        .message = "the job's source is larger than job_max_source_size, so it is not kept"});
    request.submission.reset();
  }
  return findings;
}

void warn_of_cluster(const store::State& state, const Job& job, JobFindings& findings) {
  warn_of_memory_max(state, job, findings);
  warn_of_missing_nodes(state, job, findings);
  warn_of_unheeded_dependencies(state, job, findings);
}

Result<JobWriteReply> register_job(Edit& edit, JobRegisterRequest request, Trigger trigger) {
  Job& spec = *request.job;
  Ref<Job> job = edit.state().find<Job>(store::job_key(spec));
  Status allowed = check_eval_priority(request.eval_priority, edit.settings());
  if (allowed) allowed = namespace_admits(edit.state(), spec);
  if (allowed && request.enforce_index) allowed = check_index(job, request.job_modify_index);
  if (!allowed) return allowed.error();
  if (job && job->type != spec.type) {
    return invalid("job {} is a {} job and cannot become a {} job; purge it first, or use another ID",
                   quote(*job->id), *job->type, *spec.type);
  }

  if (Status kept = keep_lineage(job, spec); !kept) return kept.error();
  if (job) carry_over(*job, request, spec);
  if (Status sound = check_against_cluster(edit, spec); !sound) return sound.error();
  if (!job || !same_spec(*job, spec)) {
    job = add_version(edit, std::move(spec),
                      request.submission ? share(std::move(*request.submission)) : nullptr);
  }
  return start_evaluation(edit, *job, trigger, request.eval_priority);
}

Result<JobWriteReply> stop_job(Edit& edit, const Job& job, const StopOptions& options) {
  if (Status valid = check_eval_priority(options.eval_priority, edit.settings()); !valid)
    return valid.error();
  const std::string key = store::job_key(job);
  if (const Ref<Deployment> deployment = edit.state().latest_deployment(job);
      deployment && is_active(*deployment)) {
    cancel_deployment(edit, *deployment, "Cancelled because job is stopped");
  }
  for (const Ref<Allocation>& alloc : edit.state().allocations_by_job().list(key)) {
    if (!options.no_shutdown_delay || has_ended(*alloc)) continue;
    Allocation hurried = *alloc;
    hurried.desired_transition.no_shutdown_delay = true;
    edit.put(std::move(hurried));
  }

  Job stopped = job;
  stopped.stop = true;
  if (options.purge) {
    stopped.job_modify_index = edit.index();
    remove_job(edit, job);
  } else if (!is_stopped(job)) {
    stopped = *add_version(edit, stopped, edit.state().versions_of(job).front()->submission);
  }
  return start_evaluation(edit, stopped, Trigger::job_deregister, options.eval_priority);
}

Result<JobWriteReply> evaluate_job(Edit& edit, const Job& job, bool force_reschedule) {
  if (is_template(job))
    return invalid("job {} only launches other jobs, so there is nothing to evaluate", quote(*job.id));
  if (Status allowed = namespace_admits(edit.state(), job); !allowed) return allowed.error();
  for (const Ref<Allocation>& alloc : edit.state().allocations_by_job().list(store::job_key(job))) {
    if (!force_reschedule || alloc->client_status != ClientStatus::failed || !alloc->next_allocation.empty())
      continue;
    Allocation forced = *alloc;
    forced.desired_transition.force_reschedule = true;
    edit.put_quietly(std::move(forced));
  }
  return start_evaluation(edit, job, Trigger::job_register, 0);
}

Ref<Job> add_version(Edit& edit, Job spec, Ref<JobSubmission> submission) {
  const std::string key = store::job_key(spec);
  const Ref<Job> existing = edit.state().find<Job>(key);
  spec.version = existing ? *existing->version + 1 : 0;
  spec.create_index = existing ? *existing->create_index : edit.index();
  spec.job_modify_index = edit.index();
  spec.submit_time = edit.now().time_since_epoch().count();
  spec.status = existing ? *existing->status : std::string(job_pending);
  spec.status_description = "";
  spec.nomad_token_id = "";
  spec.stable = false;
  spec.version_tag.reset();
  identify_scaling_policies(spec);

  Ref<Job> job = edit.put(std::move(spec));
  edit.put(JobVersion{job, std::move(submission)});
  open_summary(edit, *job);
  prune_versions(edit, key);
  return job;
}

Result<JobWriteReply> revert_job(Edit& edit, const Job& job, uint64_t number,
                                 std::optional<uint64_t> expected_current) {
  if (expected_current && expected_current != job.version) {
    return make_error(ErrorKind::conflict, "the job is at version {}, not {}", *job.version,
                      *expected_current);
  }
  if (number == job.version) return invalid("version {} is the job's current version", number);
  const auto version = find_version(edit.state(), job, number, edit.settings());
  if (!version) return version.error();
  if (Status allowed = namespace_admits(edit.state(), *(*version)->job); !allowed) return allowed.error();
  if (Status sound = check_against_cluster(edit, *(*version)->job); !sound) return sound.error();
  const Ref<Job> reverted = add_version(edit, *(*version)->job, (*version)->submission);
  return start_evaluation(edit, *reverted, Trigger::job_register, 0);
}

Result<JobWriteReply> set_stability(Edit& edit, const Job& job, uint64_t number, bool stable) {
  const auto version = find_version(edit.state(), job, number, edit.settings());
  if (!version) return version.error();
  const bool current = number == job.version;
  Job changed = current ? job : *(*version)->job;
  changed.stable = stable;
  edit.put(
      JobVersion{current ? edit.put(std::move(changed)) : share(std::move(changed)), (*version)->submission});
  return JobWriteReply{.job_modify_index = *job.job_modify_index, .index = edit.index()};
}

Result<Ref<JobVersion>> find_version(const store::State& state, const Job& job, uint64_t number,
                                     const Settings& settings) {
  for (const Ref<JobVersion>& version : history_of(state, job, settings)) {
    if (version->job->version == number) return version;
  }
  return not_found("version {} of job {} not found", number, quote(*job.id));
}

std::vector<Ref<JobVersion>> history_of(const store::State& state, const Job& job, const Settings& settings) {
  std::vector<Ref<JobVersion>> history;
  bool has_stable = false;
  int untagged = 0;
  for (const Ref<JobVersion>& version : state.versions_of(job)) {
    const bool is_tagged = version->job->version_tag.has_value();
    const bool is_recent = !is_tagged && untagged++ < settings.job_tracked_versions;
    if (history.empty() || is_tagged || is_recent || (*version->job->stable && !has_stable))
      history.push_back(version);
    has_stable = has_stable || *version->job->stable;
  }
  return history;
}

void prune_versions(Edit& edit, const std::string& job_key) {
  const store::State& state = edit.state();
  std::vector<Ref<JobVersion>> unlisted =
      state.table<JobVersion>().with_prefix(job_key + store::key_separator);
  if (const Ref<Job> job = state.find<Job>(job_key)) {
    for (const Ref<JobVersion>& listed : history_of(state, *job, edit.settings())) {
      std::erase(unlisted, listed);
    }
  }
  if (unlisted.empty()) return;

  std::set<uint64_t> in_use;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(job_key)) {
    in_use.insert(alloc->job_spec_index);
  }
  for (const Ref<JobVersion>& version : unlisted) {
    if (!in_use.contains(*version->job->job_modify_index)) edit.erase(version);
  }
}

void remove_job(Edit& edit, const Job& job) {
  const std::string key = store::job_key(job);
  edit.erase(edit.state().find<JobSummary>(key));
  if (const Ref<ScalingHistory> scaling = edit.state().find<ScalingHistory>(key)) edit.erase(scaling);
  edit.erase(edit.state().find<Job>(key));
  prune_versions(edit, key);
}

}  // namespace berth::server
