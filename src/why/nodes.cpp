#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// `state` follows `Node "c1"`.
Step node_step(const Node& node, std::string_view cause, Outlook outlook, std::string_view state) {
  return {.about = about(node),
          .cause = cause,
          .outlook = outlook,
          .text = fmt::format("Node {} {}", quote(node.name), state)};
}

// A silent node's volumes are what cannot simply start again elsewhere.
Chain trace_held_volumes(Inquiry& inquiry, const Node& node) {
  Chain worst;
  for (const Ref<CsiClaim>& claim : inquiry.state.csi_claims_by_node().of(node.id)) {
    if (claim->generation > 0 && !is_stuck(worst)) keep_worse(worst, trace(inquiry, *claim));
  }
  return worst;
}

}  // namespace

Step unhealthy_driver(const Node& node, const std::string& name, const DriverInfo& driver) {
  return node_step(node, "driver_unhealthy", Outlook::stuck,
                   fmt::format("cannot use the driver {}{}", quote(name),
                               driver.health_description.empty() ? "." : ": " + driver.health_description));
}

Chain trace_silence(Inquiry& inquiry, const std::string& node_id) {
  const Ref<Node> node = inquiry.state.find<Node>(node_id);
  if (!node) {
    return {{.about = about_nodes(),
             .cause = "node_gone",
             .outlook = Outlook::stuck,
             .text = fmt::format("Node {} has been removed from the cluster.", short_id(node_id))}};
  }
  if (node->status == NodeStatus::ready) return {};
  if (node->status == NodeStatus::initializing)
    return {node_step(*node, "node_starting", Outlook::waiting, "is starting.")};
  const Timestamp since{std::chrono::seconds(node->status_updated_at)};
  Step step = node_step(*node, "node_down", Outlook::stuck,
                        fmt::format("has been {} for {}: its heartbeats stopped.", to_string(node->status),
                                    roughly(inquiry.now - since)));
  step.advice = {{fmt::format("Check the machine of node {}, its agent, and its connection to the servers.",
                              quote(node->name))}};
  return {std::move(step)};
}

Chain trace_refusal(Inquiry& inquiry, const Node& node) {
  if (accepts_work(node)) return {};
  if (node.status != NodeStatus::ready) return trace_silence(inquiry, node.id);
  Step step = node.drain ? node_step(node, "node_draining", Outlook::ok, "is draining.")
                         : node_step(node, "node_ineligible", Outlook::ok,
                                     "is marked ineligible, and takes no new work.");
  step.advice = {
      {"Let it take work again.",
       command(node.drain ? "node drain -disable" : "node eligibility -enable", "", {short_id(node.id)})}};
  return {std::move(step)};
}

Chain trace(Inquiry& inquiry, const Node& node) {
  if (Chain silence = trace_silence(inquiry, node.id); !silence.empty()) {
    silence.front().next = "The node takes work again as soon as its agent reconnects.";
    Chain volumes = trace_held_volumes(inquiry, node);
    if (volumes.empty()) return silence;
    // The node's own step is at the end of that chain, and would be told twice.

    Step& held = volumes.front();
    held.next = std::move(volumes.back().next);
    held.advice = std::move(volumes.back().advice);
    return {std::move(silence.front()), std::move(held)};
  }
  if (node.drain_strategy) return trace_drain(inquiry, node);
  Chain worst = trace_refusal(inquiry, node);
  for (const auto& [name, driver] : node.drivers) {
    if (driver.detected && !driver.healthy) keep_worse(worst, {unhealthy_driver(node, name, driver)});
  }
  for (const auto& [id, info] : node.csi_node_plugins) {
    if (info.healthy) continue;
    keep_worse(worst, because(node_step(node, "plugin_needed", Outlook::waiting,
                                        fmt::format("cannot mount the volumes of plugin {}.", quote(id))),
                              trace_node_plugin(inquiry, id, node.id)));
  }
  return worst;
}

}  // namespace berth::why
