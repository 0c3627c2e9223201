#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "csi/plugin.hpp"
#include "model/plugin_roles.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

// Why a plugin is not ready.
struct PluginTrouble {
  std::string text;
  bool is_failure = true;  // If not, it may merely need more time.
};

// Probes a plugin once and, if it is ready, may go on to ask what it is and what it can do.
// Destroying this ends the questions.
class PluginInterview {
 public:
  // Runs later, and may destroy the interview. `facts` has only what a plugin says of itself.
  using Done = std::function<void(const std::optional<PluginTrouble>& trouble, const CsiInfo& facts)>;

  struct Questions {
    bool only_probe = false;
    PluginRoles roles;
    std::string node_name;  // Stands in for the ID of a plugin that has none for the node.
  };

  PluginInterview(csi::Plugin& plugin, Questions questions, Done done);

 private:
  enum class Need : uint8_t {
    required,
    optional,  // The plugin may answer UNIMPLEMENTED.
    for_show,  // It may answer with any error, as one does that was built without its version number.
  };

  template <class Request>
  void ask(Need need, void (PluginInterview::*take)(const typename Request::Reply*));

  // The reply is null if the plugin has failed in a way that its Need allows.
  void take_readiness(const csi::Readiness* readiness);
  void take_identity(const csi::PluginInfo* identity);
  void take_services(const csi::PluginCapabilities* services);
  void take_controller(const CsiControllerInfo* capabilities);
  void take_node_capabilities(const CsiNodeInfo* capabilities);
  void take_node(const CsiNodeInfo* node);
  void turn_to_node();
  void finish(const std::optional<PluginTrouble>& trouble);

  csi::Plugin& plugin_;
  Questions questions_;
  Done done_;
  CsiInfo facts_;
  Lifetime lifetime_;
};

}  // namespace berth::client
