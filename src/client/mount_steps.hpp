#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/dependencies.hpp"
#include "client/mount_points.hpp"
#include "client/node_plugins.hpp"
#include "volumes/mount_rules.hpp"

// Carries out one step of mounting or unmounting: the directories, the call, and a look at the machine
// afterwards, since a plugin's word is not enough. It decides nothing and stores nothing.
namespace berth::client {

// Below a plugin's directory. The plugin mounts on `mount` inside each, and may keep its own files beside
// that. They are made before the first call and removed after the last, so they show what a lost record would
// have.
std::string staging_directory(const std::string& attachment_id);
std::string target_directory(const std::string& claim_id);
inline constexpr std::string_view mount_leaf = "/mount";

struct StepOrder {
  volumes::NodeStep step;
  std::string attachment_id;
  ExternalId external_id;
  std::string host_dir;              // The plugin's directory, as the node sees it.
  std::optional<NodePlugin> plugin;  // An examination can do without.
  CsiGrant grant;                    // For a stage, a publish or an expansion.
  volumes::Publication publication;  // For an unpublish.
  bool needs_staging_mount = false;  // A publish fails, as if the plugin had noticed, if that is gone.
};

struct StepResult {
  std::optional<csi::Failure> failure;
  std::string error;                    // The failure, in words.
  std::optional<MountFinding> finding;  // Of an examination or a publish.
  std::string ailment;                  // What the plugin says is wrong with the volume.
  bool is_staged_by_mount = false;      // After a stage.
};

// `done` runs later.
void perform(StepOrder order, const Dependencies& dependencies, std::function<void(StepResult)> done);

}  // namespace berth::client
