#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "client/alloc_state.hpp"
#include "client/dependencies.hpp"
#include "client/node_plugins.hpp"
#include "client/plugin_run.hpp"

namespace berth::client {

// The CSI plugins on this node. It follows their tasks, chooses the instance that serves each role, and lists
// that in the node.
class PluginHost final : public NodePlugins {
 public:
  using UpdateNode = std::function<void(const std::function<void(Node&)>&)>;

  PluginHost(const Dependencies& dependencies, const Node& node, UpdateNode update_node)
      : dependencies_(dependencies), node_(node), update_node_(std::move(update_node)) {}
  ~PluginHost() override;

  // A plugin without a task, which is always ready and sees the node's own files. `info` needs only what a
  // plugin says of itself, and its ID. A task of the same ID and role takes its place. Adding an ID again
  // ends the first, as if it had exited.
  void add_built_in(CsiInfo info, std::unique_ptr<csi::Plugin> connection);

  // Call it whenever the record of a task with a `csi_plugin` block may have changed. `is_overdue` runs later
  // if a run is to be ended for missing its health_timeout.
  void follow(const Allocation& alloc, const Task& task, const TaskRecord& record,
              const std::function<void(TaskEvent)>& is_overdue);

  // Once the stored tasks have been followed.
  void start();

  // Null unless that instance of a controller runs here.
  std::shared_ptr<csi::Plugin> controller(const std::string& instance) const;

  // By plugin.
  std::map<std::string, CallTallies> tallies() const;

  std::optional<NodePlugin> node_plugin(const std::string& plugin_id,
                                        const std::string& unanswered_by) const override;
  Subscription watch(std::function<void(const std::string& plugin_id)> changed) override;

 private:
  // A task's latest run, or a built-in plugin.
  struct Instance {
    PluginRoles roles;
    std::string volumes_dir;  // As it sees it.
    uint64_t placed_at = 0;
    bool is_stopping = false;
    std::unique_ptr<PluginRun> run;  // Null for a built-in plugin.
    std::shared_ptr<OrderedCalls> calls;
    CsiInfo built_in;

    const CsiInfo& info() const { return run ? run->info() : built_in; }
    bool is_alive() const { return !run || !run->has_ended(); }
  };

  // What node_plugin() goes by.
  struct Choices {
    std::string serving;                    // Empty unless it is ready.
    std::map<std::string, bool> are_ready;  // For each live instance that does not serve.
    bool operator==(const Choices&) const = default;
  };

  Instance instance_for(const Allocation& alloc, const Task& task, const std::string& run_id,
                        const std::function<void(TaskEvent)>& is_overdue);
  const std::shared_ptr<PluginLine>& line_of(const std::string& plugin_id);
  std::string own_volumes_dir(const std::string& plugin_id) const;
  const Instance* serving(const std::string& plugin_id, bool PluginRoles::* role) const;
  Choices choices_of(const std::string& plugin_id) const;
  Map<CsiInfo> listing(bool PluginRoles::* role) const;
  void publish_soon();
  void publish();
  void list_in_node();
  void sweep();

  const Dependencies& dependencies_;
  const Node& node_;
  UpdateNode update_node_;
  std::map<std::string, std::shared_ptr<PluginLine>> lines_;
  // By allocation and task. A built-in plugin has no allocation, and its ID for a task.
  std::map<std::pair<std::string, std::string>, Instance> instances_;
  std::function<void(const std::string&)> watcher_;
  std::map<std::string, Choices> announced_;  // By plugin.
  bool has_started_ = false;
  bool publishing_is_due_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::client
