#include "client/plugin_interview.hpp"

#include <utility>

namespace berth::client {
namespace {

constexpr Duration answer_time = 10s;

PluginTrouble trouble_of(std::string_view rpc, const csi::Failure& failure) {
  if (failure.reach != csi::Reach::not_sent) return {csi::describe(rpc, failure)};
  return {.text = "nothing listens on its socket", .is_failure = false};
}

}  // namespace

template <class Request>
void PluginInterview::ask(Need need, void (PluginInterview::*take)(const typename Request::Reply*)) {
  const auto answered = [this, need, take](const csi::Outcome<typename Request::Reply>& outcome) {
    if (outcome) return (this->*take)(&*outcome);
    const csi::Failure& failure = outcome.failure();
    const bool is_excused = (need == Need::optional && failure.code == csi::Code::unimplemented) ||
                            (need == Need::for_show && failure.reach == csi::Reach::answered);
    is_excused ? (this->*take)(nullptr) : finish(trouble_of(Request::rpc, failure));
  };
  csi::ask(plugin_, Request(), answer_time, lifetime_.guard(answered));
}

PluginInterview::PluginInterview(csi::Plugin& plugin, Questions questions, Done done)
    : plugin_(plugin), questions_(std::move(questions)), done_(std::move(done)) {
  ask<csi::Probe>(Need::optional, &PluginInterview::take_readiness);
}

void PluginInterview::take_readiness(const csi::Readiness* readiness) {
  if (readiness != nullptr && !readiness->ready) {
    return finish(PluginTrouble{.text = "it says that it is not ready", .is_failure = false});
  }
  if (questions_.only_probe) return finish(std::nullopt);
  ask<csi::GetPluginInfo>(Need::for_show, &PluginInterview::take_identity);
}

void PluginInterview::take_identity(const csi::PluginInfo* identity) {
  if (identity != nullptr) {
    facts_.provider = identity->name;
    facts_.provider_version = identity->version;
  }
  ask<csi::GetPluginCapabilities>(Need::optional, &PluginInterview::take_services);
}

void PluginInterview::take_services(const csi::PluginCapabilities* services) {
  if (services != nullptr) {
    facts_.requires_controller_plugin = services->controller_service;
    facts_.requires_topologies = services->accessibility_constraints;
    facts_.expansion = services->expansion;
  }
  const auto [is_controller, is_node] = questions_.roles;
  if (!is_controller) return turn_to_node();
  // Guides run plugins that have only a node service as monoliths too.
  if (is_node && !facts_.requires_controller_plugin) return take_controller(nullptr);
  ask<csi::ControllerGetCapabilities>(is_node ? Need::optional : Need::required,
                                      &PluginInterview::take_controller);
}

void PluginInterview::take_controller(const CsiControllerInfo* capabilities) {
  facts_.requires_controller_plugin = capabilities != nullptr;
  facts_.controller_info = capabilities != nullptr ? *capabilities : CsiControllerInfo();
  turn_to_node();
}

void PluginInterview::turn_to_node() {
  if (!questions_.roles.node) return finish(std::nullopt);
  ask<csi::NodeGetCapabilities>(Need::required, &PluginInterview::take_node_capabilities);
}

void PluginInterview::take_node_capabilities(const CsiNodeInfo* capabilities) {
  facts_.node_info = *capabilities;
  // Only a plugin that attaches volumes has to name its nodes.
  const bool attaches = facts_.controller_info && facts_.controller_info->supports_attach_detach;
  ask<csi::NodeGetInfo>(attaches ? Need::required : Need::optional, &PluginInterview::take_node);
}

void PluginInterview::take_node(const CsiNodeInfo* node) {
  CsiNodeInfo& known = *facts_.node_info;
  known.id = questions_.node_name;
  if (node == nullptr) return finish(std::nullopt);
  // To a controller, an empty ID means every node.
  if (node->id.empty()) return finish(PluginTrouble{"NodeGetInfo gave no ID for the node"});
  known.id = node->id;
  known.max_volumes = node->max_volumes;
  known.accessible_topology = node->accessible_topology;
  finish(std::nullopt);
}

void PluginInterview::finish(const std::optional<PluginTrouble>& trouble) {
  const CsiInfo facts = std::move(facts_);
  std::exchange(done_, nullptr)(trouble, facts);
}

}  // namespace berth::client
