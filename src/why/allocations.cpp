#include <algorithm>
#include <map>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/plugin_tasks.hpp"
#include "scheduler/reschedule.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// `state` follows `Allocation 5f3a09c1 on node "c1"`.
Step alloc_step(const Allocation& alloc, std::string_view cause, Outlook outlook, std::string_view state) {
  return {.about = about(alloc),
          .cause = cause,
          .outlook = outlook,
          .text = fmt::format("{} {}.", capitalized(mention(alloc)), state)};
}

Chain trace_claims(Inquiry& inquiry, const Allocation& alloc) {
  Chain worst;
  for (const Ref<CsiClaim>& claim : inquiry.state.csi_claims_by_alloc().of(alloc.id)) {
    Chain chain = trace(inquiry, *claim);
    if (chain.empty()) continue;
    const std::string_view verb = is_terminal(alloc)                          ? "has yet to release"
                                  : claim->mount.step == MountStep::published ? "uses"
                                                                              : "waits for";
    keep_worse(worst, because(alloc_step(alloc, "volume", Outlook::ok,
                                         fmt::format("{} volume {}", verb, quote(claim->volume_id.text))),
                              std::move(chain)));
  }
  return worst;
}

// Sets what becomes of a failed allocation that still holds its place.
void foretell_replacement(Step& step, const Inquiry& inquiry, const Allocation& alloc) {
  const Ref<Deployment> deployment = inquiry.state.find<Deployment>(alloc.deployment_id);
  if (deployment && deployment->status == DeploymentStatus::failed && !runs_plugin(alloc)) {
    step.next = "The allocation is not replaced, since its deployment has failed.";
    return;
  }
  const std::optional<Timestamp> time =
      kind_of(*alloc.job) == JobKind::sysbatch ? std::nullopt : scheduler::reschedule_time(alloc);
  if (time) {
    step.next = fmt::format("The allocation is replaced {}.", due(*time, inquiry.now));
    return;
  }
  step.next = "The allocation is not replaced: its reschedule policy allows no more.";
  if (kind_of(*alloc.job) == JobKind::sysbatch) return;
  step.advice.push_back({"Once the cause is put right, have it replaced.",
                         command("job eval -force-reschedule", alloc.namespace_, {alloc.job_id})});
}

Chain trace_ended(Inquiry& inquiry, const Allocation& alloc) {
  if (Chain unreleased = trace_claims(inquiry, alloc); is_stuck(unreleased)) return unreleased;
  const bool is_over = alloc.desired_status != DesiredStatus::run || !alloc.next_allocation.empty();
  if (alloc.client_status == ClientStatus::failed && !is_over) {
    Chain chain = trace_fault(inquiry, alloc);
    if (chain.empty()) chain = {alloc_step(alloc, "allocation_failed", Outlook::stuck, "has failed")};
    chain.front().outlook = Outlook::stuck;
    foretell_replacement(chain.front(), inquiry, alloc);
    return chain;
  }
  if (alloc.client_status == ClientStatus::complete && !is_over) return {};

  if (const std::optional<Timestamp> time = delayed_replacement_of(inquiry.state, alloc)) {
    Step step =
        alloc_step(alloc, "replacement_delayed", Outlook::waiting, "is lost, and may still be running");
    step.next =
        fmt::format("It is replaced {}, when its node will have stopped it.", due(*time, inquiry.now));
    return {std::move(step)};
  }

  std::string state = "is " + to_string(alloc.client_status);
  if (alloc.client_status == ClientStatus::failed) state = "has failed";
  if (alloc.client_status != ClientStatus::failed && !alloc.desired_description.empty())
    state += fmt::format(" ({})", alloc.desired_description);
  if (!alloc.next_allocation.empty()) state += ", and was replaced by " + short_id(alloc.next_allocation);
  Chain causes = alloc.client_status == ClientStatus::lost ? trace_silence(inquiry, alloc.node_id)
                                                           : trace_fault(inquiry, alloc);
  return as_history(because(alloc_step(alloc, "allocation_ended", Outlook::ok, state), std::move(causes)));
}

Chain trace_stopping(const Allocation& alloc) {
  Step step = alloc_step(alloc, "stopping", Outlook::waiting, "has been told to stop, and has yet to end");
  step.next = "A task that outlasts its shutdown_delay and its kill_timeout is killed.";
  return {std::move(step)};
}

// Its node starts it only after these have ended.
Chain trace_forerunners(Inquiry& inquiry, const Allocation& alloc) {
  std::vector<std::string> ids = alloc.awaited_allocations;
  ids.push_back(alloc.previous_allocation);
  for (const std::string& id : ids) {
    const Ref<Allocation> other = inquiry.state.find<Allocation>(id);
    if (!other || other->node_id != alloc.node_id || !is_terminal(*other) || has_ended(*other)) continue;
    return because(alloc_step(alloc, "awaits_room", Outlook::waiting, "waits for another to make room"),
                   trace_stopping(*other));
  }
  return {};
}

// Between its own failures, a replacement looks as if it were merely starting.
Chain trace_failed_forerunner(Inquiry& inquiry, const Allocation& alloc) {
  const Ref<Allocation> failed = inquiry.state.find<Allocation>(alloc.previous_allocation);
  if (!failed || failed->client_status != ClientStatus::failed ||
      failed->job_spec_index != alloc.job_spec_index)
    return {};
  return as_history(trace_fault(inquiry, *failed));
}

Chain trace_live(Inquiry& inquiry, const Allocation& alloc) {
  if (Chain volumes = trace_claims(inquiry, alloc); outlook_of(volumes) != Outlook::ok) return volumes;
  Chain worst = trace_tasks(inquiry, alloc);
  if (outlook_of(worst) != Outlook::ok) return worst;
  if (alloc.client_status != ClientStatus::pending) {
    keep_worse(worst, trace_health(inquiry, alloc));
    return worst;
  }
  if (Chain room = trace_forerunners(inquiry, alloc); !room.empty()) return room;
  const std::string state = fmt::format("has been starting for {}", roughly(inquiry.now - alloc.create_time));
  return because(alloc_step(alloc, "starting", Outlook::waiting, state),
                 trace_failed_forerunner(inquiry, alloc));
}

// Lower for one that is more likely to be stuck.
int suspicion_of(const Allocation& alloc) {
  if (alloc.client_status == ClientStatus::failed) return 0;
  const bool has_restarted =
      alloc.task_states && std::ranges::any_of(*alloc.task_states, [](const auto& task) {
        return task.second.restarts > 0 && task.second.state == TaskPhase::pending;
      });
  if (has_restarted || health_of(alloc) == false) return 1;
  return alloc.client_status == ClientStatus::running ? 3 : 2;
}

}  // namespace

std::optional<Timestamp> delayed_replacement_of(const store::State& state, const Allocation& alloc) {
  if (alloc.client_status != ClientStatus::lost || !alloc.next_allocation.empty()) return std::nullopt;
  const Ref<Evaluation> follow_up = state.find<Evaluation>(alloc.followup_eval_id);
  return follow_up && !is_terminal(*follow_up) ? follow_up->wait_until : std::nullopt;
}

Chain trace_fault(Inquiry& inquiry, const Allocation& alloc) {
  Chain tasks = trace_tasks(inquiry, alloc);
  return tasks.empty() ? trace_health(inquiry, alloc) : tasks;
}

Chain trace(Inquiry& inquiry, const Allocation& alloc) {
  if (has_ended(alloc)) return trace_ended(inquiry, alloc);
  if (Chain silence = trace_silence(inquiry, alloc.node_id); !silence.empty()) {
    return because(alloc_step(alloc, "out_of_reach", Outlook::waiting, "is out of reach"),
                   std::move(silence));
  }
  return is_terminal(alloc) ? trace_stopping(alloc) : trace_live(inquiry, alloc);
}

Chain trace_worst(Inquiry& inquiry, const std::vector<Ref<Allocation>>& allocs) {
  // A job may have thousands that wait alike. One that is stuck among them shows when the others have moved
  // on.
  constexpr int most_troubled = 10;
  std::map<int, std::vector<const Allocation*>> by_suspicion;
  for (const Ref<Allocation>& alloc : allocs) {
    by_suspicion[suspicion_of(*alloc)].push_back(alloc.get());
  }
  Chain worst;
  int troubled = 0;
  for (const auto& [suspicion, alike] : by_suspicion) {
    for (const Allocation* alloc : alike) {
      Chain chain = trace(inquiry, *alloc);
      if (outlook_of(chain) != Outlook::ok) ++troubled;
      keep_worse(worst, std::move(chain));
      if (is_stuck(worst) || troubled == most_troubled) return worst;
    }
  }
  return worst;
}

}  // namespace berth::why
