#include "client/supply_hooks.hpp"

#include <algorithm>
#include <utility>

#include "client/environment.hpp"
#include "client/interruption.hpp"
#include "client/supply/task_supplies.hpp"

namespace berth::client {
namespace {

// Returns false if the start is to go on waiting.
Result<bool> take_supplies(Preparation& start) {
  build_environment(start);
  const StringMap rendered = start.supplies->template_variables();
  Variables variables = start.variables;
  overlay(variables.env, rendered);

  std::optional<Lack> lack;
  Result<RawJson> config = resolve_config(start.task.config, variables, &lack);
  if (!config && lack && start.supplies->wait_for(*lack)) return false;
  if (!config) return config.error();
  overlay(start.launch.env, rendered);
  start.launch.config = *std::move(config);
  return true;
}

}  // namespace

void await_credentials(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  if (!needs_supplies(start->task)) return done({});
  if (start->supplies == nullptr) return done(invalid("this node cannot give tasks templates or tokens"));
  if (start->task.vault && start->surroundings.dependencies.vault == nullptr)
    return done(invalid("the task has a vault block, and this node's configuration does not enable Vault"));
  const auto finish = finish_or_interrupt(*start, std::move(done));
  start->wait = start->supplies->await_credentials([&wait = start->wait, finish](const Status& ready) {
    wait = {};
    finish(ready);
  });
}

// It keeps what other hooks have added, so it can be repeated.
void build_environment(Preparation& start) {
  const Settings& settings = start.surroundings.settings;
  const drivers::FileView view = start.driver().file_view();
  if (view != drivers::FileView::image) {
    start.launch.host_env =
        inheritable_environment(start.surroundings.dependencies.host_environment, settings);
  }
  start.variables = {node_variables(start.surroundings.node, settings.region), start.launch.host_env};
  const TaskPaths paths = task_paths(view, start.launch.alloc_root, start.task.name);
  const StringMap tokens = start.supplies != nullptr ? start.supplies->tokens() : StringMap();
  overlay(start.launch.env,
          task_environment(*start.alloc, start.task, paths, settings, start.variables, tokens));
  overlay(start.variables.env, start.launch.env);
}

Status check_driver_config(Preparation& start) {
  if (std::ranges::any_of(start.task.templates, [](const Template& file) { return *file.envvars; }))
    return {};
  Result<RawJson> config = resolve_config(start.task.config, start.variables);
  if (!config) return config.error();
  start.launch.config = *std::move(config);
  return {};
}

void resolve_driver_config(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  if (start->supplies == nullptr) return done({});
  const auto finish = finish_or_interrupt(*start, std::move(done));
  start->wait = start->supplies->await_templates([&start = *start, finish](const Status& rendered) {
    if (!rendered) start.failure_event = events::template_failure;
    const Result<bool> taken = rendered ? take_supplies(start) : rendered.error();
    if (taken && !*taken) return;
    start.wait = {};
    if (!taken) return finish(taken.error());
    start.supplies->hand_over(start.launch.config, [finish] { finish({}); });
  });
}

}  // namespace berth::client
