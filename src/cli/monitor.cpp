#include "cli/monitor.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"
#include "cli/deployment_view.hpp"
#include "cli/eval_view.hpp"
#include "cli/why_view.hpp"
#include "model/dispatch.hpp"
#include "model/job.hpp"
#include "model/launch_state.hpp"
#include "model/namespace.hpp"

namespace berth::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration blocking_time = 20s;
constexpr Duration first_retry_delay = 50ms;
constexpr Duration longest_retry_delay = 2s;
constexpr Duration rollback_start_time = 10s;
constexpr Duration volume_creation_time = 45s;
constexpr Duration volume_check_interval = 2s;
constexpr Duration standstill_time = 2s;
constexpr size_t max_troubles_shown = 5;

static_assert(blocking_time * 2 < usual_patience);

bool reverts_on_failure(const Deployment& deployment) {
  return std::ranges::any_of(deployment.task_groups,
                             [](const auto& group) { return group.second.auto_revert; });
}

bool needs_manual_promotion(const Deployment& deployment) {
  return std::ranges::any_of(deployment.task_groups, [](const auto& entry) {
    const DeploymentState& group = entry.second;
    return awaits_promotion(group) && !group.auto_promote && group.healthy_allocs >= group.desired_canaries;
  });
}

bool uses_csi(const Job& job) {
  return std::ranges::any_of(job.task_groups, [](const TaskGroup& group) {
    return std::ranges::any_of(group.volumes, [](const auto& entry) { return entry.second.type == "csi"; });
  });
}

bool found_job_held_back(const Evaluation& eval) {
  return eval.status == EvalStatus::complete && eval.status_description.starts_with("the job waits for");
}

// The server cancels an evaluation when another of the same job covers it, and makes a new one when it lets
// a held job start.
const Evaluation* successor_of(const Evaluation& earlier, std::span<const Evaluation> evals) {
  const Evaluation* first = nullptr;
  for (const Evaluation& eval : evals) {
    const bool runs_now = eval.status == EvalStatus::complete || eval.status == EvalStatus::failed ||
                          (eval.status == EvalStatus::pending && !eval.wait_until);
    if (!runs_now || eval.modify_index < earlier.create_index || found_job_held_back(eval)) continue;
    if (first == nullptr || eval.modify_index < first->modify_index) first = &eval;
  }
  return first;
}

class Monitor {
 public:
  Monitor(Session& session, Api api) : session_(session), output_(session.output()), api_(std::move(api)) {}

  Result<int> follow_evaluations(std::string id, Follow follow);
  Result<int> follow_deployments(std::string id);

 private:
  Result<Evaluation> follow_evaluation(const std::string& id);
  Result<Evaluation> outwait_creation(Evaluation eval);
  Status report_evaluation(const Evaluation& eval);
  Result<std::string> next_evaluation(const Evaluation& eval);
  Result<bool> outwait_dependencies(const Evaluation& held);

  Result<Deployment> follow_deployment(const std::string& id);
  void report_progress(const Deployment& before, const Deployment& after);
  void report_volume_waits(const Deployment& deployment);
  void report_troubles(const Deployment& deployment);
  void report_why_stuck(const std::string& namespace_, const std::string& job_id);
  Result<std::string> find_rollback(const Deployment& failed);

  // Waits for a change after `index`, which it advances.
  template <class T>
  Result<T> await(const Target& target, uint64_t& index, Duration longest = blocking_time);

  void headline(std::string_view text, Tone tone = Tone::plain) { line("==>", text, tone); }
  void detail(std::string_view text) { line("   ", text, Tone::plain); }
  void line(std::string_view marker, std::string_view text, Tone tone);
  std::string shown(const std::string& id) const { return quote(session_.view().id(id)); }

  Session& session_;
  Output& output_;
  Api api_;
  std::optional<bool> uses_csi_;           // Unknown until a deployment has stood still.
  std::vector<std::string> volume_waits_;  // As last reported.
  std::set<std::string> told_causes_;
};

void Monitor::line(std::string_view marker, std::string_view text, Tone tone) {
  const std::string time = format_time(session_.view().now);
  output_.say(fmt::format("{} {}: {}", marker, time, replace_all(text, "\n", "\n    ")), tone);
}

template <class T>
Result<T> Monitor::await(const Target& target, uint64_t& index, Duration longest) {
  const Result<Reply> reply = get_despite_outages(
      output_, api_,
      index == 0 ? target
                 : target.with("index", std::to_string(index)).with("wait", format_duration(longest)));
  if (!reply) return reply.error();
  // A proxy that drops the header would otherwise turn waiting into a busy loop.
  if (reply->index == 0 && index != 0) std::this_thread::sleep_for(longest_retry_delay);
  index = std::max<uint64_t>(reply->index, 1);
  return decode<T>(reply);
}

Result<int> Monitor::follow_evaluations(std::string id, Follow follow) {
  bool all_placed = true;
  std::string deployment_id;
  while (!id.empty()) {
    Result<Evaluation> eval = follow_evaluation(id);
    if (!eval) return eval.error();
    if (!is_terminal(*eval)) return exit_output_closed;
    if (awaits_new_volumes(*eval)) eval = outwait_creation(*eval);
    if (!eval) return eval.error();
    if (const Status reported = report_evaluation(*eval); !reported) return reported.error();
    if (eval->status == EvalStatus::failed) return exit_failure;
    all_placed = all_placed && eval->failed_tg_allocs.empty();
    if (!eval->deployment_id.empty()) deployment_id = eval->deployment_id;
    const Result<bool> may_start = found_job_held_back(*eval) ? outwait_dependencies(*eval) : true;
    if (!may_start) return may_start.error();
    if (!*may_start) return output_.closed() ? exit_output_closed : exit_not_placed;
    Result<std::string> next = next_evaluation(*eval);
    if (!next) return next.error();
    id = *std::move(next);
  }
  if (follow == Follow::through_deployment && !deployment_id.empty()) {
    Result<int> code = follow_deployments(deployment_id);
    if (!code || *code != exit_success) return code;
  }
  return all_placed ? exit_success : exit_not_placed;
}

Result<Evaluation> Monitor::follow_evaluation(const std::string& id) {
  headline("Monitoring evaluation " + shown(id));
  for (uint64_t index = 0;;) {
    const bool first = index == 0;
    Result<Evaluation> eval = await<Evaluation>(Target("/v1/evaluation") / id, index);
    if (!eval) return eval.error().within("cannot follow evaluation " + shown(id));
    if (first) {
      api_ = api_.in_namespace(eval->namespace_);
      detail("Evaluation triggered by job " + quote(eval->job_id));
      if (eval->status == EvalStatus::blocked) detail("It is blocked until a node has room");
      if (!is_terminal(*eval) && eval->wait_until) detail("It is due at " + format_time(*eval->wait_until));
    }
    if (is_terminal(*eval) || output_.closed()) return eval;
  }
}

// A job that creates its volumes is never placed at the first attempt, and that is no failure. Returns the
// evaluation as it is to be reported: with the failures that remain, or leading on to the one that placed.
Result<Evaluation> Monitor::outwait_creation(Evaluation eval) {
  if (eval.status == EvalStatus::canceled) {
    eval.failed_tg_allocs.clear();
    return eval;
  }
  detail("Waiting for CSI volumes to be created");
  const auto give_up = Clock::now() + volume_creation_time;
  for (uint64_t index = 0; awaits_new_volumes(eval) && Clock::now() < give_up;) {
    const Result<Evaluation> blocked =
        await<Evaluation>(Target("/v1/evaluation") / eval.blocked_eval, index, volume_check_interval);
    if (!blocked) return blocked.error();
    eval.failed_tg_allocs = blocked->failed_tg_allocs;
    if (!is_terminal(*blocked)) continue;
    eval.failed_tg_allocs.clear();
    eval.next_eval = blocked->id;
  }
  return eval;
}

Status Monitor::report_evaluation(const Evaluation& eval) {
  const auto allocs = decode<std::vector<AllocationStub>>(
      get_despite_outages(output_, api_, Target("/v1/evaluation") / eval.id / "allocations"));
  if (!allocs) return allocs.error();
  if (!eval.deployment_id.empty()) detail("Evaluation within deployment: " + shown(eval.deployment_id));
  for (const AllocationStub& alloc : *allocs) {
    detail(fmt::format("Allocation {} {}: node {}, group {}", shown(alloc.id),
                       alloc.create_index < eval.create_index ? "modified" : "created", shown(alloc.node_id),
                       quote(alloc.task_group)));
  }

  const std::string finished =
      fmt::format("Evaluation {} finished with status \"{}\"", shown(eval.id), to_string(eval.status));
  if (eval.status == EvalStatus::failed) {
    headline(finished + ": " + single_line(eval.status_description), Tone::bad);
  } else if (eval.failed_tg_allocs.empty()) {
    headline(finished);
  } else {
    headline(finished + " but failed to place all allocations:", Tone::warning);
    detail(placement_failures(eval));
    if (!eval.blocked_eval.empty()) {
      detail(
          fmt::format("Evaluation {} will place the rest when a node can take it", shown(eval.blocked_eval)));
    }
    report_why_stuck(eval.namespace_, eval.job_id);
  }
  return {};
}

// False if the job will not start unless somebody acts. A child's turn may be hours away, and is not awaited.
Result<bool> Monitor::outwait_dependencies(const Evaluation& held) {
  const Target job_path = Target("/v1/job") / held.job_id;
  if (held.status_description.ends_with(waits_for_its_turn)) {
    headline(fmt::format("Job {} {}", quote(held.job_id), waits_for_its_turn));
    return true;
  }
  List<AwaitedJob> told;
  for (uint64_t index = 0; !output_.closed();) {
    const auto wait = await<std::optional<DependencyWait>>(job_path / "dependency-wait", index);
    if (!wait) return wait.error();
    if (!*wait) {
      const Result<Job> job = decode<Job>(get_despite_outages(output_, api_, job_path));
      if (job && is_stopped(*job)) return failure("job {} was stopped before it started", quote(held.job_id));
      return job ? Result<bool>(true) : job.error();
    }
    for (const AwaitedJob& other : (*wait)->awaited) {
      if (other.obstacle.empty() || std::ranges::count(told, other) > 0) continue;
      headline(fmt::format("Waiting for job {} to be {}: {}", quote(other.job_id), other.condition,
                           other.obstacle));
    }
    told = (*wait)->awaited;
    if (std::ranges::none_of(told, &AwaitedJob::needs_operator)) continue;
    headline(fmt::format("Job {} stays submitted, and starts once that is put right", quote(held.job_id)),
             Tone::warning);
    report_why_stuck(held.namespace_, held.job_id);
    break;
  }
  return false;
}

Result<std::string> Monitor::next_evaluation(const Evaluation& eval) {
  if (eval.status != EvalStatus::canceled && !found_job_held_back(eval)) return eval.next_eval;
  const auto evals = decode<std::vector<Evaluation>>(
      get_despite_outages(output_, api_, Target("/v1/job") / eval.job_id / "evaluations"));
  if (!evals) return evals.error();
  const Evaluation* successor = successor_of(eval, *evals);
  return successor != nullptr ? successor->id : "";
}

Result<int> Monitor::follow_deployments(std::string id) {
  for (bool rolling_back = false; !id.empty(); rolling_back = true) {
    const Result<Deployment> deployment = follow_deployment(id);
    if (!deployment) return deployment.error();
    if (is_active(*deployment)) return exit_output_closed;
    if (deployment->status == DeploymentStatus::successful) return rolling_back ? exit_failure : exit_success;
    if (deployment->status != DeploymentStatus::failed) break;
    report_troubles(*deployment);
    report_why_stuck(deployment->namespace_, deployment->job_id);
    Result<std::string> rollback = find_rollback(*deployment);
    if (!rollback) return rollback.error();
    id = *std::move(rollback);
  }
  return exit_failure;
}

Result<Deployment> Monitor::follow_deployment(const std::string& id) {
  headline("Monitoring deployment " + shown(id));
  Deployment latest;
  for (uint64_t index = 0; is_active(latest) && !output_.closed();) {
    Result<Deployment> fresh = await<Deployment>(Target("/v1/deployment") / id, index, standstill_time);
    if (!fresh) return fresh.error().within("cannot follow deployment " + shown(id));
    if (*fresh == latest) {
      report_volume_waits(latest);
      report_why_stuck(latest.namespace_, latest.job_id);
    }
    report_progress(latest, *fresh);
    latest = *std::move(fresh);
  }
  if (is_active(latest)) return latest;
  api_ = api_.in_namespace(latest.namespace_);
  headline(fmt::format("Deployment {} finished with status \"{}\"", shown(id), to_string(latest.status)),
           latest.status == DeploymentStatus::successful ? Tone::good : Tone::bad);
  output_.say("");
  output_.show(deployment_report(latest, session_.view()));
  return latest;
}

void Monitor::report_progress(const Deployment& before, const Deployment& after) {
  if (!output_.can_redraw()) {
    for (const std::string& change : deployment_changes(before, after)) {
      detail(change);
    }
  }
  if (!is_active(after)) return;
  if (needs_manual_promotion(after) && !needs_manual_promotion(before)) {
    const std::string option =
        after.namespace_ == default_namespace ? "" : "-namespace=" + after.namespace_ + " ";
    detail(fmt::format("Canaries are healthy. To go on: berth deployment promote {}{}", option,
                       session_.view().id(after.id)));
  }
  if (output_.can_redraw()) {
    output_.redraw(fmt::format("\n{}\n\nCtrl-C stops watching; the deployment goes on.",
                               to_text(deployment_report(after, session_.view()))));
  }
}

// Such a wait does not show in the deployment itself. An error only leaves it untold.
void Monitor::report_volume_waits(const Deployment& deployment) {
  const Api api = api_.in_namespace(deployment.namespace_);
  if (!uses_csi_) {
    const Result<Job> job = decode<Job>(api.get(Target("/v1/job") / deployment.job_id));
    uses_csi_ = job && uses_csi(*job);
  }
  if (!*uses_csi_) return;
  const auto allocs =
      decode<std::vector<AllocationStub>>(api.get(Target("/v1/deployment/allocations") / deployment.id));
  if (!allocs) return;
  std::vector<std::string> waits = volume_waits(*allocs, session_.view());
  for (const std::string& wait : waits) {
    if (std::ranges::count(volume_waits_, wait) == 0) detail(wait);
  }
  volume_waits_ = std::move(waits);
}

// An extra, so an error here is not worth hiding the outcome for.
void Monitor::report_troubles(const Deployment& deployment) {
  const auto allocs =
      decode<std::vector<AllocationStub>>(api_.get(Target("/v1/deployment/allocations") / deployment.id));
  if (!allocs) return;
  std::vector<std::string> lines;
  for (const AllocationStub& alloc : *allocs) {
    std::ranges::move(task_troubles(alloc, session_.view()), std::back_inserter(lines));
  }
  if (lines.empty()) return;
  lines.resize(std::min(lines.size(), max_troubles_shown));
  output_.say("");
  output_.show({{"Failing Tasks", join(lines, "\n")}});
}

// Once for each root cause, however many allocations fail by it.
void Monitor::report_why_stuck(const std::string& namespace_, const std::string& job_id) {
  const std::optional<Explanation> stuck = why_job_is_stuck(api_.in_namespace(namespace_), job_id);
  if (!stuck || stuck->chain.empty() || !told_causes_.insert(stuck->chain.back().cause).second) return;
  const Section section = explanation_section(*stuck);
  headline(section.title + ":\n" + section.body, Tone::warning);
}

// The deployment that undoes a failed one, or "".
Result<std::string> Monitor::find_rollback(const Deployment& failed) {
  if (!reverts_on_failure(failed)) return "";
  const Target job_path = Target("/v1/job") / failed.job_id;
  const Result<Job> job = decode<Job>(get_despite_outages(output_, api_, job_path));
  if (!job) return job.error();
  if (job->version.value_or(0) <= failed.job_version || is_stopped(*job)) return "";

  const auto give_up = Clock::now() + rollback_start_time;
  for (uint64_t index = 0; Clock::now() < give_up;) {
    const auto deployments =
        await<std::vector<Deployment>>(job_path / "deployments", index, rollback_start_time);
    if (!deployments) return deployments.error();
    const auto next = std::ranges::find(*deployments, failed.job_version + 1, &Deployment::job_version);
    if (next == deployments->end()) continue;
    output_.say("");
    return next->id;
  }
  return "";
}

}  // namespace

Result<Reply> get_despite_outages(Output& output, const Api& api, const Target& target) {
  Result<Reply> reply = api.get(target);
  const auto give_up = Clock::now() + max_outage;
  Duration delay = first_retry_delay;
  while (!reply && reply.error().kind == ErrorKind::unavailable && Clock::now() < give_up) {
    if (delay == first_retry_delay) {
      output.warn(fmt::format("The agent is not answering; trying again for {} minutes.", max_outage / 1min));
    }
    std::this_thread::sleep_for(delay);
    delay = std::min(delay * 2, longest_retry_delay);
    reply = api.get(target);
  }
  return reply;
}

Result<int> monitor_evaluation(Session& session, const Api& api, const std::string& id, Follow follow) {
  return Monitor(session, api).follow_evaluations(id, follow);
}

Result<int> monitor_deployment(Session& session, const Api& api, const std::string& id) {
  return Monitor(session, api).follow_deployments(id);
}

Result<int> monitor_unless_detached(Session& session, const Api& api, const std::string& eval_id,
                                    Follow follow) {
  if (eval_id.empty()) return exit_success;
  if (!session.arguments().on("detach")) return monitor_evaluation(session, api, eval_id, follow);
  session.output().say(eval_id);
  return exit_success;
}

}  // namespace berth::cli
