#include "client/plugin_host.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

namespace berth::client {
namespace {

bool sees_own_files(const Dependencies& dependencies, const Task& task) {
  const auto driver = std::ranges::find(dependencies.drivers, task.driver, &drivers::Driver::name);
  return driver != dependencies.drivers.end() && (*driver)->file_view() == drivers::FileView::host;
}

}  // namespace

PluginHost::~PluginHost() {
  for (const Instance& instance : std::views::values(instances_)) {
    instance.calls->abandon();
  }
}

void PluginHost::add_built_in(CsiInfo info, std::unique_ptr<csi::Plugin> connection) {
  const std::string id = info.plugin_id;
  info.instance = dependencies_.random.uuid();
  info.healthy = true;
  info.state = CsiPluginState::ready;
  info.health_description = "healthy";
  info.update_time = dependencies_.executor.wall_time();
  Instance& instance = instances_[{"", id}];
  if (instance.calls) instance.calls->close();
  instance = {.roles = {.controller = info.controller_info.has_value(), .node = info.node_info.has_value()},
              .volumes_dir = own_volumes_dir(id),
              .calls = std::make_shared<OrderedCalls>(dependencies_.executor, line_of(id)),
              .built_in = info};
  instance.calls->open(std::move(connection));
  publish_soon();
}

void PluginHost::follow(const Allocation& alloc, const Task& task, const TaskRecord& record,
                        const std::function<void(TaskEvent)>& is_overdue) {
  if (dependencies_.plugin_sites == nullptr) return;
  // The run of an earlier boot is over, though its driver has yet to say so.
  const bool may_live = has_run(record) && record.run_boot_id == dependencies_.boot_id;
  const std::pair key(alloc.id, task.name);
  const auto known = instances_.find(key);
  const bool is_known = known != instances_.end();
  if (!is_known && !may_live) return;
  publish_soon();

  const bool is_same_run = is_known && may_live && known->second.info().instance == record.run_id;
  const bool has_just_ended = is_known && !is_same_run && !known->second.run->has_ended();
  if (has_just_ended) known->second.run->end();
  if (may_live && !is_same_run) instances_[key] = instance_for(alloc, task, record.run_id, is_overdue);
  if (may_live) {
    Instance& instance = instances_.at(key);
    instance.is_stopping = record.halt != Halt::none || is_terminal(alloc);
    if (record.step == TaskStep::running) instance.run->begin(record.shown.started_at.value_or(Timestamp()));
  }
  // Between two runs the last stays listed, to show why the plugin is missing.
  const bool is_over = record.step == TaskStep::dead;
  if (is_over) instances_.erase(key);
  if (has_just_ended || is_over) sweep();
}

PluginHost::Instance PluginHost::instance_for(const Allocation& alloc, const Task& task,
                                              const std::string& run_id,
                                              const std::function<void(TaskEvent)>& is_overdue) {
  const TaskCsiPluginConfig& config = *task.csi_plugin_config;
  auto run = std::make_unique<PluginRun>(
      dependencies_.executor, *dependencies_.plugin_sites, line_of(config.id),
      PluginRun::Subject{config, run_id, alloc.id, dependencies_.directories.root_of(alloc.id), task.name,
                         node_.name},
      PluginRun::Callbacks{.changed = [this] { publish_soon(); }, .is_overdue = is_overdue});
  std::shared_ptr<OrderedCalls> calls = run->calls();
  return {.roles = roles_of(config),
          .volumes_dir = sees_own_files(dependencies_, task) ? own_volumes_dir(config.id)
                                                             : path_in_task(config.stage_publish_base_dir),
          .placed_at = alloc.create_index,
          .run = std::move(run),
          .calls = std::move(calls)};
}

std::map<std::string, CallTallies> PluginHost::tallies() const {
  std::map<std::string, CallTallies> all;
  for (const auto& [id, line] : lines_) {
    all[id] = line->tallies;
  }
  return all;
}

const std::shared_ptr<PluginLine>& PluginHost::line_of(const std::string& plugin_id) {
  std::shared_ptr<PluginLine>& line = lines_[plugin_id];
  if (!line) line = std::make_shared<PluginLine>(dependencies_.executor);
  return line;
}

std::string PluginHost::own_volumes_dir(const std::string& plugin_id) const {
  return fmt::format("{}/{}", dependencies_.csi_volumes_dir, plugin_id);
}

void PluginHost::start() {
  has_started_ = true;
  sweep();
  list_in_node();
  publish_soon();
}

std::shared_ptr<csi::Plugin> PluginHost::controller(const std::string& instance) const {
  for (const Instance& candidate : std::views::values(instances_)) {
    if (candidate.roles.controller && candidate.info().instance == instance) return candidate.calls;
  }
  return nullptr;
}

std::optional<NodePlugin> PluginHost::node_plugin(const std::string& plugin_id,
                                                  const std::string& unanswered_by) const {
  const Instance* chosen = serving(plugin_id, &PluginRoles::node);
  for (const Instance& instance : std::views::values(instances_)) {
    if (instance.is_alive() && instance.info().instance == unanswered_by) chosen = &instance;
  }
  if (chosen == nullptr || !chosen->info().healthy || !chosen->info().node_info) return std::nullopt;
  return NodePlugin{chosen->calls, chosen->info().instance, *chosen->info().node_info, chosen->volumes_dir};
}

Subscription PluginHost::watch(std::function<void(const std::string&)> changed) {
  watcher_ = std::move(changed);
  return Subscription(lifetime_.guard([this] { watcher_ = nullptr; }));
}

// Null if no instance has the role.
const PluginHost::Instance* PluginHost::serving(const std::string& plugin_id,
                                                bool PluginRoles::* role) const {
  const auto merit = [role](const Instance& instance) {
    // The servers know of one controller on a node, and must repeat a call to the one that left it
    // unanswered.
    const bool is_still_needed = role == &PluginRoles::controller && instance.calls->may_be_working();
    return std::tuple(instance.run != nullptr, instance.info().healthy, is_still_needed,
                      !instance.is_stopping, instance.placed_at);
  };
  const Instance* best = nullptr;
  for (const Instance& instance : std::views::values(instances_)) {
    if (instance.info().plugin_id != plugin_id || !(instance.roles.*role)) continue;
    if (best == nullptr || merit(instance) > merit(*best)) best = &instance;
  }
  return best;
}

PluginHost::Choices PluginHost::choices_of(const std::string& plugin_id) const {
  Choices choices{.serving = node_plugin(plugin_id, "").value_or(NodePlugin()).instance};
  const Instance* chosen = serving(plugin_id, &PluginRoles::node);
  for (const Instance& instance : std::views::values(instances_)) {
    const CsiInfo& info = instance.info();
    if (&instance != chosen && info.plugin_id == plugin_id && instance.roles.node && instance.is_alive()) {
      choices.are_ready[info.instance] = info.healthy;
    }
  }
  return choices;
}

Map<CsiInfo> PluginHost::listing(bool PluginRoles::* role) const {
  Map<CsiInfo> listed;
  for (const std::string& id : std::views::keys(lines_)) {
    const Instance* chosen = serving(id, role);
    if (chosen == nullptr) continue;
    CsiInfo& info = listed[id] = chosen->info();
    if (role == &PluginRoles::node) info.controller_info.reset();
    if (role == &PluginRoles::controller) info.node_info.reset();
  }
  return listed;
}

void PluginHost::publish_soon() {
  if (!has_started_ || std::exchange(publishing_is_due_, true)) return;
  dependencies_.executor.post(lifetime_.guard([this] { publish(); }));
}

void PluginHost::publish() {
  publishing_is_due_ = false;
  list_in_node();
  for (const std::string& id : std::views::keys(lines_)) {
    const Choices choices = choices_of(id);
    if (std::exchange(announced_[id], choices) != choices && watcher_) watcher_(id);
  }
}

void PluginHost::list_in_node() {
  update_node_([this](Node& node) {
    node.csi_controller_plugins = listing(&PluginRoles::controller);
    node.csi_node_plugins = listing(&PluginRoles::node);
  });
}

void PluginHost::sweep() {
  if (!has_started_ || dependencies_.plugin_sites == nullptr) return;
  std::set<std::string> run_ids;
  std::set<std::string> plugin_ids;
  for (const Instance& instance : std::views::values(instances_)) {
    if (!instance.run) continue;
    plugin_ids.insert(instance.info().plugin_id);
    if (!instance.run->has_ended()) run_ids.insert(instance.info().instance);
  }
  dependencies_.plugin_sites->keep_only(run_ids, plugin_ids);
}

}  // namespace berth::client
