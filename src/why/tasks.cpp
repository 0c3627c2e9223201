#include <algorithm>
#include <optional>
#include <utility>

#include "base/glob.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/task_history.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// A task that has run for this long since it failed has recovered.
constexpr Duration recovery_time = 1min;

// What one kind of event means.
struct Reading {
  std::string_view type;
  std::string_view pattern;  // A glob over its message.
  std::string_view cause;
  std::string_view state;  // Follows the task's name, and is followed by the message.
  std::string_view advice;
  std::string_view next;
  Outlook outlook = Outlook::stuck;
};

constexpr std::string_view image_advice =
    "Check the image's name and tag, the login, and that the node reaches the registry.";
constexpr std::string_view vault_advice =
    "Check that Vault is up and unsealed, and that the task's role and policies allow this.";
constexpr std::string_view tries_again = "The node keeps trying, and starts the task once it succeeds.";

// Of a run that failed. The first that fits counts.
constexpr Reading failure_readings[] = {
    {"Driver Failure", "*cannot pull *", "image_pull_failed", "cannot get its image", image_advice},
    {"Driver Failure", "*cannot find a login for *", "image_pull_failed", "cannot get its image",
     image_advice},
    {"Driver Failure", "*cannot load the archive *", "image_pull_failed", "cannot get its image",
     "Check the archive that `load` names."},
    {"Driver Failure", "*", "driver_failed", "cannot be started",
     "Check the task's config block against what the node has."},
    {"Failed Artifact Download", "*", "artifact_failed", "cannot get an artifact",
     "Check the artifact's source and checksum, and that the node reaches it."},
    {"Template", "*", "template_failed", "cannot render a template",
     "Correct the template, and run the job again."},
    {"Restart Signaled", "*", "check_failing", "was restarted by check_restart",
     "Check the port and the path of the check, and its grace."},
    {"Plugin became unhealthy", "*", "plugin_timeout", "was stopped",
     "If the plugin only needs longer, raise its health_timeout."},
    {"", "*", "setup_failed", "has failed"},
};

// Of a task that has yet to start.
constexpr Reading wait_readings[] = {
    {"Template", "Missing:* secret \"*", "vault_secret_missing", "waits for Vault", vault_advice,
     tries_again},
    {"Template", "Missing:* secrets \"*", "vault_secret_missing", "waits for Vault", vault_advice,
     tries_again},
    {"Template", "Missing:* pkiCert \"*", "vault_secret_missing", "waits for Vault", vault_advice,
     tries_again},
    {"Template", "*", "template_waiting", "waits for a template",
     "Provide what is missing, or correct the template.",
     "The task starts as soon as the template can be rendered."},
    {"Vault", "*", "vault_failed", "has no Vault token", vault_advice, tries_again},
    {"Identity", "*", "identity_failed", "has no identity", "", tries_again},
    {"Driver", "Trying the download again*", "image_pull_failed", "cannot get its image", image_advice,
     tries_again},
    {"Driver", "*ing image*", "image_pulling", "waits for its image", "",
     "The task starts once the image is there.", Outlook::waiting},
    {"Driver", "*", "driver_waiting", "waits for its driver", "", "", Outlook::waiting},
    {"Takeover", "*", "image_pulling", "waits for its image", "", "The task starts once the image is there.",
     Outlook::waiting},
    {"Downloading Artifacts", "*", "artifact_downloading", "waits for its artifacts", "", "",
     Outlook::waiting},
    {"Host Volume", "*", "host_volume_held", "waits for a host volume", "", "", Outlook::waiting},
    {"Ephemeral Disk", "*", "disk_migrating", "waits for its predecessor's data", "", "", Outlook::waiting},
    {"Lease Expired", "*", "lease_expired", "is held by its node's lease",
     "Restore the node's connection to the servers.",
     "The task goes on once the node has its lease again, if its volume has not moved."},
};

template <size_t N>
const Reading* reading_of(const Reading (&readings)[N], const TaskEvent& event) {
  const Reading* found = std::ranges::find_if(readings, [&](const Reading& reading) {
    return (reading.type.empty() || reading.type == event.type) &&
           matches_glob(reading.pattern, event.display_message);
  });
  return found == std::end(readings) ? nullptr : found;
}

class TaskCase {
 public:
  TaskCase(const Allocation& alloc, const Task& task, const TaskState& state, Timestamp now)
      : alloc_(alloc), task_(task), state_(state), now_(now) {}

  Chain trace() const {
    const bool has_succeeded = state_.state == TaskPhase::dead && !state_.failed && state_.started_at &&
                               alloc_.desired_status == DesiredStatus::run;
    if (has_succeeded && alloc_.client_status != ClientStatus::failed) return {};
    Chain worst = state_.state == TaskPhase::running ? Chain() : wait();
    if (state_.restarts > 0 || state_.failed) keep_worse(worst, failure());
    if (worst.empty()) return state_.state == TaskPhase::running ? ailment() : wait_for_prestart();
    return worst;
  }

 private:
  Step step(std::string_view cause, Outlook outlook, std::string_view state) const {
    return {.about = about(alloc_),
            .cause = cause,
            .outlook = outlook,
            .text = fmt::format("Task {} of {} {}", quote(task_.name), mention(alloc_), state)};
  }

  Step step(const Reading& reading, const TaskEvent& event) const {
    Step told =
        step(reading.cause, reading.outlook, fmt::format("{}: {}", reading.state, event.display_message));
    if (!is_terminal(alloc_)) told.next = reading.next;
    if (!reading.advice.empty()) told.advice = {{std::string(reading.advice)}};
    return told;
  }

  Chain wait() const {
    const TaskEvent* event = latest_activity(state_);
    const Reading* reading = event != nullptr ? reading_of(wait_readings, *event) : nullptr;
    if (reading == nullptr || !event->setup_error.empty()) return {};
    return {step(*reading, *event)};
  }

  Chain wait_for_prestart() const {
    if (task_.lifecycle || state_.started_at || is_terminal(alloc_)) return {};
    for (const Task& other : group_of(alloc_).tasks) {
      if (!other.lifecycle || other.lifecycle->hook != "prestart" || other.lifecycle->sidecar) continue;
      const auto state = alloc_.task_states->find(other.name);
      if (state == alloc_.task_states->end() || state->second.state != TaskPhase::running) continue;
      Step told = step("awaits_prestart", Outlook::waiting,
                       fmt::format("waits for the prestart task {} to finish.", quote(other.name)));
      told.advice = {read_log(other.name)};
      return {std::move(told)};
    }
    return {};
  }

  // No event says that such trouble has passed, so it is told and not held against the task.
  Chain ailment() const {
    const TaskEvent* event = latest_activity(state_);
    if (event == nullptr ||
        (event->type != "Template" && event->type != "Vault" && event->type != "Identity"))
      return {};
    return {step(
        "supply_trouble", Outlook::ok,
        fmt::format("runs, but reported {} ago: {}", roughly(now_ - event->time), event->display_message))};
  }

  Chain failure() const {
    const auto [cause, outcome] = latest_failure(state_);
    if (cause == nullptr) return {};
    Step told =
        cause->type == "Terminated" ? exit(*cause) : step(*reading_of(failure_readings, *cause), *cause);
    if (state_.started_at) {
      told.question = {NodeQuestion::Kind::last_errors, alloc_.node_id, alloc_.id, task_.name};
      told.advice.push_back(read_log(task_.name));
    }
    if (state_.state == TaskPhase::running) {
      const Duration uptime = now_ - state_.started_at.value_or(now_);
      told.next = fmt::format("It has been running again for {}.", roughly(uptime));
      if (state_.restarts < 2) told.outlook = Outlook::waiting;
      if (uptime >= recovery_time) {
        told.outlook = Outlook::ok;
        told.question.reset();  // The end of its log is no longer about that.
      }
    } else if (state_.state == TaskPhase::pending && !is_terminal(alloc_)) {
      told.next = fmt::format("The node tries again {} ({}).",
                              due(saturating_add(outcome->time, outcome->start_delay), now_),
                              to_lower(outcome->restart_reason.view()));
    }
    return {std::move(told)};
  }

  Step exit(const TaskEvent& event) const {
    const auto restarts = static_cast<int64_t>(state_.restarts);
    const std::string history =
        fmt::format("({} ago{}).", roughly(now_ - event.time),
                    restarts > 0 ? ", " + count_of(restarts, "restart") + " so far" : "");
    const auto oom = event.details.find("oom_killed");
    if (oom != event.details.end() && oom->second == "true") {
      Step told = step(
          "oom_killed", Outlook::stuck,
          fmt::format("was killed for using more than its {} MiB of memory {}", memory_limit(), history));
      told.advice = {{"Raise memory or memory_max in the task's resources block."}};
      return told;
    }
    std::string end = fmt::format("exited with code {}", event.exit_code);
    if (event.signal != 0) end = fmt::format("was ended by signal {}", event.signal);
    if (event.exit_code < 0) end = fmt::format("vanished ({})", event.message);
    Step told = step(state_.restarts > 0 ? "crash_loop" : "task_exited", Outlook::stuck,
                     fmt::format("{} {}", end, history));
    if (event.exit_code == 0 && event.signal == 0)
      told.advice = {
          {"It is meant to keep running: keep its program in the foreground, or make it a batch job."}};
    return told;
  }

  int64_t memory_limit() const {
    const auto given = alloc_.allocated_resources->tasks.find(task_.name);
    if (given == alloc_.allocated_resources->tasks.end()) return 0;
    return std::max(given->second.memory.memory_mb, given->second.memory.memory_max_mb);
  }

  Advice read_log(const std::string& task) const {
    return {"Read its log.", command("alloc logs -stderr", alloc_.namespace_, {short_id(alloc_.id), task})};
  }

  const Allocation& alloc_;
  const Task& task_;
  const TaskState& state_;
  Timestamp now_;
};

}  // namespace

Chain trace_tasks(Inquiry& inquiry, const Allocation& alloc) {
  if (!alloc.task_states) return {};
  Chain worst;
  for (const Task& task : group_of(alloc).tasks) {
    const auto state = alloc.task_states->find(task.name);
    if (state == alloc.task_states->end()) continue;
    Chain chain = TaskCase(alloc, task, state->second, inquiry.now).trace();
    // It took the others with it.
    if (state->second.failed && !chain.empty()) return chain;
    keep_worse(worst, std::move(chain));
  }
  return worst;
}

}  // namespace berth::why
