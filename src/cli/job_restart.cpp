#include <algorithm>
#include <future>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/confirm.hpp"
#include "cli/eval_view.hpp"
#include "cli/job_choice.hpp"
#include "cli/monitor.hpp"
#include "cli/restart_options.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

// A node answers a restart once the old process has ended, so each request has a thread and a connection.
constexpr size_t most_requests_at_once = 64;

Target allocation_path(const std::string& alloc_id) {
  return Target("/v1/allocation") / alloc_id;
}

// Returns the ID of the evaluation that will replace the allocation, or "" for a restart in place.
Result<std::string> send_request(const Api& api, const RestartOptions& options, const AllocationStub& alloc) {
  if (options.reschedule) {
    const Target stop =
        (allocation_path(alloc.id) / "stop").with_flag("no_shutdown_delay", options.no_shutdown_delay);
    const auto reply = decode<AllocStopReply>(api.put(stop, ""));
    if (!reply) return reply.error();
    return reply->eval_id;
  }
  std::vector<std::string> tasks = tasks_to_restart(options, alloc);
  if (tasks.empty()) tasks.emplace_back();
  const Target restart = (Target("/v1/client/allocation") / alloc.id / "restart")
                             .with_flag("no_shutdown_delay", options.no_shutdown_delay);
  for (const std::string& task : tasks) {
    const Result<Reply> reply = api.put(restart, to_json(AllocRestartRequest{task, options.all_tasks}));
    if (!reply) return reply.error();
  }
  return "";
}

// Whether each of the chosen tasks that was running has been started again, or has finished its work first.
bool is_back(const RestartOptions& options, const AllocationStub& before, const AllocationStub& now) {
  if (!before.task_states || !now.task_states) return true;
  return std::ranges::all_of(*before.task_states, [&](const auto& entry) {
    const auto& [name, was] = entry;
    const bool is_chosen = options.tasks.empty() || std::ranges::count(options.tasks, name) > 0;
    const auto is = now.task_states->find(name);
    return !is_chosen || was.state != TaskPhase::running || is == now.task_states->end() ||
           is->second.started_at != was.started_at ||
           (is->second.state == TaskPhase::dead && !is->second.failed && !options.all_tasks);
  });
}

class Restart {
 public:
  Restart(Session& session, const ChosenJob& job, RestartOptions options)
      : session_(session), output_(session.output()), job_(job), options_(std::move(options)) {}

  Result<int> run(const std::vector<std::vector<AllocationStub>>& batches);

 private:
  struct Attempt {
    AllocationStub before;
    Result<std::string> eval_id;
  };

  void run_batch(std::span<const AllocationStub> batch);
  void send_requests(std::span<const AllocationStub> allocs, std::vector<Attempt>& attempts);
  Status await_restart(const AllocationStub& before);
  Status await_replacement(const AllocationStub& old, const std::string& eval_id);
  Result<bool> may_go_on(bool had_errors);
  Result<bool> overlooks_errors();
  bool has_failed_since(std::span<const AllocationStub> batch);
  Result<bool> ask_about_next_batch();

  // The object at `target`, once `is_final` holds for it.
  template <class T, class Test>
  Result<T> await(const Target& target, const Test& is_final);

  void say(std::string_view marker, const std::string& text, Tone tone = Tone::plain) {
    output_.say(fmt::format("{} {}: {}", marker, format_time(session_.view().now), text), tone);
  }
  std::string shown(const std::string& id) const { return quote(session_.view().id(id)); }
  void note_error(const AllocationStub& alloc, const Error& error);

  Session& session_;
  Output& output_;
  const ChosenJob& job_;
  RestartOptions options_;
  int errors_ = 0;
};

template <class T, class Test>
Result<T> Restart::await(const Target& target, const Test& is_final) {
  for (Target next = target;;) {
    const Result<Reply> reply = get_despite_outages(output_, job_.api, next);
    Result<T> value = decode<T>(reply);
    if (!value || is_final(*value)) return value;
    next = target.with("index", std::to_string(std::max<uint64_t>(reply->index, 1))).with("wait", "20s");
  }
}

Result<int> Restart::run(const std::vector<std::vector<AllocationStub>>& batches) {
  for (size_t at = 0; at < batches.size(); ++at) {
    const int earlier_errors = errors_;
    say("==>", fmt::format("Restarting batch {} of {}, with {}", at + 1, batches.size(),
                           count_of(std::ssize(batches[at]), "allocation")));
    run_batch(batches[at]);
    if (at + 1 == batches.size()) break;
    const bool had_errors = errors_ > earlier_errors;
    Result<bool> goes_on = may_go_on(had_errors);
    if (goes_on && *goes_on && !had_errors && has_failed_since(batches[at])) goes_on = overlooks_errors();
    if (!goes_on) return goes_on.error();
    if (*goes_on) continue;
    say("==>", fmt::format("Job restart stopped after batch {} of {}", at + 1, batches.size()),
        Tone::warning);
    return errors_ > 0 ? exit_failure : exit_success;
  }
  say("==>", "Job restart finished");
  if (errors_ > 0) return failure("{} could not be restarted", count_of(errors_, "allocation"));
  output_.say("\nJob restarted successfully!", Tone::good);
  return exit_success;
}

void Restart::note_error(const AllocationStub& alloc, const Error& error) {
  ++errors_;
  output_.complain(error.within("allocation " + shown(alloc.id)));
}

void Restart::run_batch(std::span<const AllocationStub> batch) {
  std::vector<Attempt> attempts;
  for (size_t at = 0; at < batch.size(); at += most_requests_at_once) {
    send_requests(batch.subspan(at, std::min(most_requests_at_once, batch.size() - at)), attempts);
  }
  for (const auto& [before, eval_id] : attempts) {
    Status outcome = eval_id ? Status() : eval_id.error();
    if (outcome) outcome = options_.reschedule ? await_replacement(before, *eval_id) : await_restart(before);
    if (!outcome) note_error(before, outcome.error());
  }
}

void Restart::send_requests(std::span<const AllocationStub> allocs, std::vector<Attempt>& attempts) {
  std::vector<std::future<Attempt>> requests;
  for (const AllocationStub& listed : allocs) {
    // Much may have happened since the list was made.
    const auto alloc =
        decode<AllocationStub>(get_despite_outages(output_, job_.api, allocation_path(listed.id)));
    if (!alloc) {
      note_error(listed, alloc.error());
    } else if (alloc->client_status != ClientStatus::running || alloc->desired_status != DesiredStatus::run) {
      say("   ", fmt::format("Skipping allocation {}, which is no longer running", shown(alloc->id)));
    } else {
      say("   ",
          fmt::format("{} allocation {} for group {}", options_.reschedule ? "Rescheduling" : "Restarting",
                      shown(alloc->id), quote(alloc->task_group)));
      const Api api = session_.new_connection(long_patience).in_namespace(alloc->namespace_);
      requests.push_back(std::async(std::launch::async, [this, api, before = *alloc] {
        return Attempt{before, send_request(api, options_, before)};
      }));
    }
  }
  for (std::future<Attempt>& request : requests) {
    attempts.push_back(request.get());
  }
}

Status Restart::await_restart(const AllocationStub& before) {
  const auto after = await<AllocationStub>(allocation_path(before.id), [&](const AllocationStub& now) {
    return has_ended(now.client_status) || is_back(options_, before, now);
  });
  if (!after) return after.error();
  if (after->client_status != ClientStatus::failed && is_back(options_, before, *after)) return {};
  return failure("it did not come back, and is {}", to_string(after->client_status));
}

Status Restart::await_replacement(const AllocationStub& old, const std::string& eval_id) {
  const auto eval = await<Evaluation>(Target("/v1/evaluation") / eval_id,
                                      [](const Evaluation& now) { return is_terminal(now); });
  if (!eval) return eval.error();
  const auto stopped =
      decode<AllocationStub>(get_despite_outages(output_, job_.api, allocation_path(old.id)));
  if (!stopped) return stopped.error();
  if (stopped->next_allocation.empty()) {
    return failure("it was stopped, but no replacement has been placed\n{}", placement_failures(*eval));
  }
  const auto replacement = await<AllocationStub>(
      allocation_path(stopped->next_allocation),
      [](const AllocationStub& now) { return now.client_status != ClientStatus::pending; });
  if (!replacement) return replacement.error();
  const ClientStatus status = replacement->client_status;
  if (status != ClientStatus::running && status != ClientStatus::complete)
    return failure("its replacement {} is {}", shown(replacement->id), to_string(status));
  say("   ", fmt::format("Allocation {} has replaced {}", shown(replacement->id), shown(old.id)));
  return {};
}

// A task may start and then die during the wait between batches.
bool Restart::has_failed_since(std::span<const AllocationStub> batch) {
  if (options_.reschedule) return false;
  const int earlier_errors = errors_;
  for (const AllocationStub& alloc : batch) {
    const auto now =
        decode<AllocationStub>(get_despite_outages(output_, job_.api, allocation_path(alloc.id)));
    if (now && now->client_status == ClientStatus::failed) note_error(alloc, failure("it has failed since"));
  }
  return errors_ > earlier_errors;
}

Result<bool> Restart::overlooks_errors() {
  if (options_.on_error != OnError::ask) return options_.on_error != OnError::fail;
  return confirm(session_, "Go on with the next batch despite the errors?");
}

Result<bool> Restart::may_go_on(bool had_errors) {
  if (had_errors) {
    Result<bool> overlooks = overlooks_errors();
    const bool has_asked = options_.on_error == OnError::ask;
    if (!overlooks || !*overlooks || (has_asked && !options_.batch_wait)) return overlooks;
  }
  if (!options_.batch_wait) {
    Result<bool> confirmed = ask_about_next_batch();
    if (!confirmed || !*confirmed) return confirmed;
  }
  if (const Duration wait = options_.batch_wait.value_or(0s); wait > 0s) {
    say("==>", fmt::format("Waiting {} before the next batch", format_duration(wait)));
    std::this_thread::sleep_for(wait);
  }
  return true;
}

// A duration is a yes, and the wait for all remaining batches.
Result<bool> Restart::ask_about_next_batch() {
  while (true) {
    session_.console().write(Stream::out, "Go on with the next batch? [Y/n/<duration>] ");
    const std::optional<std::string> line = session_.console().read_line();
    if (!line) return invalid("nobody answered; to go on without being asked, give -batch-wait a duration");
    const std::string answer = to_lower(trim(*line));
    if (answer.empty() || answer == "y" || answer == "yes") return true;
    if (answer == "n" || answer == "no") return false;
    if (const Result<Duration> wait = parse_duration(answer); wait && *wait >= 0s) {
      options_.batch_wait = *wait;
      return true;
    }
  }
}

Result<int> restart(Session& session) {
  const Result<RestartOptions> options = read_restart_options(session.arguments());
  if (!options) return options.error();
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  if (Status valid = check_restart_options(*options, chosen->job); !valid) return valid.error();
  if (chosen->id != session.operand(0) && !session.arguments().on("yes")) {
    const Result<bool> confirmed = confirm(session, fmt::format("Restart job {}?", quote(chosen->id)));
    if (!confirmed) return confirmed.error();
    if (!*confirmed) return exit_success;
  }
  auto allocs = decode<std::vector<AllocationStub>>(chosen->api.get(chosen->path / "allocations"));
  if (!allocs) return allocs.error();
  const auto batches = restart_batches(*options, *std::move(allocs));
  if (!batches.empty()) return Restart(session, *chosen, *options).run(batches);
  session.output().say("No allocations to restart");
  return exit_success;
}

}  // namespace

std::vector<Command> job_restart_commands() {
  return {on_job(
      restart,
      {.name = "job restart",
       .summary = "Restart a job's allocations, a batch at a time",
       .description =
           "Restarts the running tasks of each allocation where they are, or with -reschedule has the "
           "allocation replaced. A batch begins once the tasks of the one before are running again; their "
           "checks are not waited for. The command does the work, so Ctrl-C leaves the rest as it is. A job "
           "that is named by a prefix must be confirmed.",
       .flags = {{"group", "name", "Only this group's allocations. May be repeated."},
                 {"task", "name", "Only this task. May be repeated."},
                 {"all-tasks", "", "Also run again the tasks that have finished, such as prestart ones."},
                 {"reschedule", "", "Stop each allocation and wait for its replacement, on any node."},
                 {"batch-size", "n|n%", "How many allocations at once. Default: 1."},
                 {"batch-wait", "duration|ask", "How long to pause between batches. Default: 0s."},
                 {"on-error", "ask|fail",
                  "Whether to ask, or to give up, after a batch with errors. Default: ask."},
                 no_shutdown_delay_flag,
                 {"yes", "", "Answer every question with yes."},
                 verbose_flag},
       .examples = {"berth job restart web",
                    "berth job restart -reschedule -batch-size=25% -on-error=fail web"}})};
}

}  // namespace berth::cli
