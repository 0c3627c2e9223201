#include "client/task_variables.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.hpp"
#include "client/environment.hpp"

namespace berth::client {
namespace {

drivers::FileView file_view_of(const Surroundings& around, const Task* task) {
  const drivers::Driver* const driver = task != nullptr ? around.driver(task->driver) : nullptr;
  return driver != nullptr ? driver->file_view() : drivers::FileView::image;
}

}  // namespace

Variables task_variables(const Surroundings& around, const Allocation& alloc, const Task* task,
                         const StringMap& tokens) {
  const drivers::FileView view = file_view_of(around, task);
  Variables variables{.node = node_variables(around.node, around.settings.region)};
  if (view != drivers::FileView::image) {
    variables.env = inheritable_environment(around.dependencies.host_environment, around.settings);
  }
  const Task of_group;
  const Task& source = task != nullptr ? *task : of_group;
  const TaskPaths paths = task_paths(view, around.dependencies.directories.root_of(alloc.id), source.name);
  overlay(variables.env, task_environment(alloc, source, paths, around.settings, variables, tokens));
  return variables;
}

Result<std::string> place_in_allocation(const Surroundings& around, const Allocation& alloc, const Task& task,
                                        Variables variables, std::string_view destination) {
  const std::string root = around.dependencies.directories.root_of(alloc.id);
  const TaskPaths paths = task_paths(drivers::FileView::host, root, task.name);
  variables.env["NOMAD_ALLOC_DIR"] = paths.shared;
  variables.env["NOMAD_TASK_DIR"] = paths.local;
  variables.env["NOMAD_SECRETS_DIR"] = paths.secrets;
  const std::string resolved = substitute(destination, variables);

  const bool is_on_node = resolved.starts_with(root + "/");
  const std::filesystem::path joined =
      is_on_node ? "." + resolved.substr(root.size()) : task.name + "/" + resolved;
  std::string path = joined.lexically_normal();
  if (path.ends_with('/')) path.pop_back();
  if (path == ".." || path.starts_with("../") || path.find('\0') != std::string::npos) {
    return invalid("{} leads out of the allocation's directory", quote(resolved));
  }
  // Beside the directories of the tasks lie files that the agent trusts.
  const std::string top = path.substr(0, path.find('/'));
  if (top != "alloc" && std::ranges::count(group_of(alloc).tasks, top, &Task::name) == 0) {
    return invalid("{} is in neither a task's directory nor alloc/", quote(resolved));
  }
  // In a chroot, the task's own alloc/ is the shared one.
  if (file_view_of(around, &task) == drivers::FileView::chroot &&
      (path + "/").starts_with(task.name + "/alloc/"))
    path.erase(0, task.name.size() + 1);
  return path;
}

}  // namespace berth::client
