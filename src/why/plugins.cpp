#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "server/csi_plugins.hpp"
#include "server/plugin_health.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

constexpr Duration slow_start = 1min;

// A plugin as controller, or on nodes.
struct Role {
  std::string_view noun;
  Map<CsiInfo> Node::* instances;
  const store::Grouping<Node>& (store::State::*nodes)() const;
  bool PluginRoles::* is_declared;
};

constexpr Role controller_role{"controller", &Node::csi_controller_plugins,
                               &store::State::nodes_by_controller, &PluginRoles::controller};
constexpr Role node_role{"node instance", &Node::csi_node_plugins, &store::State::nodes_by_node_plugin,
                         &PluginRoles::node};

class PluginCase {
 public:
  PluginCase(Inquiry& inquiry, const std::string& id, const Role& role)
      : inquiry_(inquiry), id_(id), role_(role), nodes_((inquiry.state.*role.nodes)().of(id)) {}

  // Empty if an instance serves on that node or, given none, anywhere.
  Chain absence(const std::string& node_id) {
    const auto is_meant = [&](const Ref<Node>& node) { return node_id.empty() || node->id == node_id; };
    const auto serves = [&](const Ref<Node>& node) {
      return is_meant(node) && is_ready(*node) && info_on(*node).healthy;
    };
    if (std::ranges::any_of(nodes_, serves)) return {};
    for (const Ref<Node>& node : nodes_) {
      if (is_meant(node) && is_ready(*node)) return sickness(*node);
    }
    Step step = plugin_step("plugin_absent",
                            fmt::format("has no {} running{}.", role_.noun, node_id.empty() ? "" : " there"));
    Chain causes = trouble_of_jobs();
    if (causes.empty() && !nodes_.empty() && node_id.empty())
      causes = trace_silence(inquiry_, (*nodes_.begin())->id);
    if (outlook_of(causes) == Outlook::ok) {
      step.outlook = Outlook::stuck;
      step.advice = {{"Run the plugin's job, so that it covers every node that needs it."}};
    }
    return because(std::move(step), std::move(causes));
  }

  // Also of one among several.
  Chain any_trouble(int healthy, int expected) {
    Chain worst;
    for (const Ref<Node>& node : nodes_) {
      if (is_ready(*node) && !info_on(*node).healthy && !is_stuck(worst)) keep_worse(worst, sickness(*node));
    }
    if (!worst.empty() || healthy >= expected) return worst;
    return because(plugin_step("plugin_absent",
                               fmt::format("has {} of {} healthy.", healthy, count_of(expected, role_.noun))),
                   trouble_of_jobs());
  }

 private:
  static bool is_ready(const Node& node) { return node.status == NodeStatus::ready; }
  const CsiInfo& info_on(const Node& node) const { return (node.*role_.instances).at(id_); }

  Step plugin_step(std::string_view cause, std::string_view state) const {
    return {
        .about = about_plugin(id_), .cause = cause, .text = fmt::format("Plugin {} {}", quote(id_), state)};
  }

  Chain sickness(const Node& node) {
    const CsiInfo& info = info_on(node);
    const bool is_broken = info.state == CsiPluginState::broken;
    const Duration age = inquiry_.now - info.update_time;
    Step step =
        plugin_step(is_broken ? "plugin_broken" : "plugin_starting",
                    fmt::format("has had its {} on node {} {} for {}: {}", role_.noun, quote(node.name),
                                to_string(info.state), roughly(age), info.health_description));
    if (is_broken || age >= slow_start) step.outlook = Outlook::stuck;
    step.next = "Its calls are made as soon as it is ready.";
    const Ref<Allocation> alloc = inquiry_.state.find<Allocation>(info.alloc_id);
    Chain task = alloc ? inquiry_.once(alloc->id, [&] { return trace(inquiry_, *alloc); }) : Chain();
    if (is_stuck(task)) return because(std::move(step), std::move(task));
    step.advice = {{"Find its allocation, and read that one's log.", command("plugin status", "", {id_})}};
    return {std::move(step)};
  }

  Chain trouble_of_jobs() {
    Chain worst;
    for (const Ref<Job>& job : inquiry_.state.jobs_of_plugin(id_)) {
      if (plugins_in(*job).at(id_).*role_.is_declared) keep_worse(worst, trace(inquiry_, *job));
    }
    return worst;
  }

  Inquiry& inquiry_;
  const std::string& id_;
  const Role& role_;
  const store::Grouping<Node>::Members& nodes_;
};

}  // namespace

Chain trace_node_plugin(Inquiry& inquiry, const std::string& plugin_id, const std::string& node_id) {
  return PluginCase(inquiry, plugin_id, node_role).absence(node_id);
}

Chain trace_controller(Inquiry& inquiry, const std::string& plugin_id) {
  const Ref<CsiPlugin> plugin = inquiry.state.find<CsiPlugin>(plugin_id);
  if (plugin && !plugin->controller_required) return {};
  return PluginCase(inquiry, plugin_id, controller_role).absence("");
}

Chain trace(Inquiry& inquiry, const CsiPlugin& plugin) {
  if (!server::is_plugin_in_use(inquiry.state, plugin.id)) return {};
  Chain worst = trace_controller(inquiry, plugin.id);
  keep_worse(worst, trace_node_plugin(inquiry, plugin.id, ""));
  if (!worst.empty()) return worst;
  const server::PluginCounts counts = server::count_plugin(inquiry.state, plugin.id);
  worst = PluginCase(inquiry, plugin.id, controller_role)
              .any_trouble(counts.controllers_healthy, counts.controllers_expected);
  keep_worse(
      worst,
      PluginCase(inquiry, plugin.id, node_role).any_trouble(counts.nodes_healthy, counts.nodes_expected));
  return worst;
}

}  // namespace berth::why
