#include "cli/restart_options.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace berth::cli {
namespace {

Status read_batch_size(std::string_view text, RestartOptions& options) {
  options.batch_is_percentage = text.ends_with('%');
  options.batch_size =
      parse_integer(text.substr(0, text.size() - (options.batch_is_percentage ? 1 : 0))).value_or(0);
  if (options.batch_size > 0 && (!options.batch_is_percentage || options.batch_size <= 100)) return {};
  return invalid("-batch-size needs a number from 1 up or a percentage such as 25%, not {}", quote(text));
}

Status read_batch_wait(const std::string& text, bool yes, RestartOptions& options) {
  if (text == "ask") {
    if (!yes) options.batch_wait.reset();
    return {};
  }
  const Result<Duration> wait = parse_duration(text);
  if (!wait || *wait < 0s)
    return invalid(R"(-batch-wait needs a duration such as 10s, or "ask", not {})", quote(text));
  options.batch_wait = *wait;
  return {};
}

Status read_on_error(const std::string& text, bool yes, RestartOptions& options) {
  if (text != "ask" && text != "fail") return invalid(R"(-on-error is "ask" or "fail", not {})", quote(text));
  options.on_error = yes ? OnError::go_on : OnError::ask;
  if (text == "fail") options.on_error = OnError::fail;
  return {};
}

bool includes(const std::vector<std::string>& chosen, const std::string& name) {
  return chosen.empty() || std::ranges::count(chosen, name) > 0;
}

}  // namespace

Result<RestartOptions> read_restart_options(const Arguments& arguments) {
  RestartOptions options{.groups = arguments.all("group"),
                         .tasks = arguments.all("task"),
                         .all_tasks = arguments.on("all-tasks"),
                         .reschedule = arguments.on("reschedule"),
                         .no_shutdown_delay = arguments.on("no-shutdown-delay")};
  if (!options.tasks.empty() && (options.all_tasks || options.reschedule))
    return invalid("-task cannot be used with -all-tasks or -reschedule");
  const bool yes = arguments.on("yes");
  Status valid = read_batch_size(arguments.text("batch-size", "1"), options);
  if (valid) valid = read_batch_wait(arguments.text("batch-wait", "0s"), yes, options);
  if (valid) valid = read_on_error(arguments.text("on-error", "ask"), yes, options);
  if (!valid) return valid.error();
  return options;
}

Status check_restart_options(const RestartOptions& options, const Job& job) {
  if (options.reschedule && kind_of(job) == JobKind::sysbatch)
    return invalid("the allocations of a sysbatch job cannot be rescheduled");
  for (const std::string& name : options.groups) {
    if (find_group(job, name) == nullptr) return invalid("the job has no group {}", quote(name));
  }
  for (const std::string& name : options.tasks) {
    const auto has_task = [&](const TaskGroup& group) {
      return includes(options.groups, group.name.value_or("")) && find_task(group, name) != nullptr;
    };
    if (std::ranges::none_of(job.task_groups, has_task))
      return invalid("{} no task {}", options.groups.empty() ? "the job has" : "those groups have",
                     quote(name));
  }
  return {};
}

std::vector<std::string> tasks_to_restart(const RestartOptions& options, const AllocationStub& alloc) {
  std::vector<std::string> names;
  if (!alloc.task_states || options.tasks.empty()) return names;
  for (const auto& [name, state] : *alloc.task_states) {
    if (includes(options.tasks, name)) names.push_back(name);
  }
  return names;
}

std::vector<std::vector<AllocationStub>> restart_batches(const RestartOptions& options,
                                                         std::vector<AllocationStub> allocs) {
  std::erase_if(allocs, [&](const AllocationStub& alloc) {
    return alloc.client_status != ClientStatus::running || alloc.desired_status != DesiredStatus::run ||
           !includes(options.groups, alloc.task_group) ||
           (!options.tasks.empty() && tasks_to_restart(options, alloc).empty());
  });
  std::ranges::sort(allocs, {}, [](const AllocationStub& alloc) {
    return std::tuple(std::string_view(alloc.task_group), alloc.name.size(), std::string_view(alloc.name));
  });
  const int64_t size =
      options.batch_is_percentage ? (std::ssize(allocs) * options.batch_size + 99) / 100 : options.batch_size;
  std::vector<std::vector<AllocationStub>> batches;
  for (AllocationStub& alloc : allocs) {
    if (batches.empty() || std::ssize(batches.back()) == size) batches.emplace_back();
    batches.back().push_back(std::move(alloc));
  }
  return batches;
}

}  // namespace berth::cli
