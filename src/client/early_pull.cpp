#include "client/early_pull.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/environment.hpp"
#include "client/task_events.hpp"
#include "model/takeover_rules.hpp"

namespace berth::client {
namespace {

// Nothing if they depend on something that only the task's own start will bring.
std::optional<RawJson> resolved_image_settings(const Surroundings& surroundings, const Allocation& alloc,
                                               const Task& task) {
  const RawJson settings = image_settings(task);
  const bool gets_more_variables =
      std::ranges::any_of(task.templates, [](const Template& file) { return file.envvars.value_or(false); });
  if (settings.text.empty() || (gets_more_variables && settings.text.find("${") != std::string::npos))
    return std::nullopt;

  Variables variables{.node = node_variables(surroundings.node, surroundings.settings.region)};
  const TaskPaths paths = task_paths(drivers::FileView::image, "", task.name);
  variables.env = task_environment(alloc, task, paths, surroundings.settings, variables);
  Result<RawJson> resolved = resolve_config(settings, variables);
  return resolved ? std::optional(*std::move(resolved)) : std::nullopt;
}

}  // namespace

bool EarlyPull::is_awaited() const {
  const AllocState& state = runner_.state();
  return awaits(runner_.allocation(), TakeoverCue::images) && state.stop_cause == StopCause::none &&
         std::ranges::count(state.milestones, images_milestone) == 0;
}

std::string EarlyPull::incumbent() const {
  return short_id(runner_.allocation().takeover->from);
}

void EarlyPull::advance() {
  retry_ = {};
  if (!is_awaited()) return;
  const Timestamp now = surroundings_.executor().wall_time();
  const List<Task>& tasks = group_of(runner_.allocation()).tasks;
  Timestamp next_attempt = Timestamp::max();
  for (const Task& task : tasks) {
    if (pulls_.contains(task.name)) continue;
    const Timestamp due = runner_.state().tasks.at(task.name).start_after;
    if (due <= now) {
      begin(task);
    } else {
      next_attempt = std::min(next_attempt, due);
    }
  }
  if (next_attempt != Timestamp::max()) {
    retry_ = surroundings_.executor().after(next_attempt - now, [this] { advance(); });
  } else if (std::ranges::all_of(pulls_, [](const auto& pull) { return pull.second.is_done; })) {
    runner_.reach(std::string(images_milestone), [] {});
  }
}

void EarlyPull::begin(const Task& task) {
  const drivers::PullCallbacks callbacks{
      .progress =
          [this, name = task.name](const std::string& message, const StringMap& details) {
            if (is_awaited()) runner_.note(name, events::driver_progress(message, details));
          },
      .done = std::bind_front(&EarlyPull::conclude, this, task.name)};
  drivers::Driver* const driver = surroundings_.driver(task.driver);
  const std::optional<RawJson> settings = resolved_image_settings(surroundings_, runner_.allocation(), task);
  std::optional<Subscription> pull =
      driver != nullptr && settings ? driver->pull(*settings, callbacks) : std::nullopt;
  if (!pull) {
    pulls_[task.name].is_done = true;
    return;
  }
  pulls_[task.name].subscription = *std::move(pull);
  runner_.note(task.name, events::pulling_first(incumbent()));
}

void EarlyPull::conclude(const std::string& task, const Status& status) {
  if (!is_awaited()) return;
  if (status) {
    pulls_.at(task).is_done = true;
  } else {
    const std::string why =
        fmt::format("{}; allocation {} keeps running", status.error().message, incumbent());
    runner_.fail_set_up(task, status.error(), events::driver_failure(why));
    pulls_.erase(task);
  }
  advance();
}

}  // namespace berth::client
