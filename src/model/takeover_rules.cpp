#include "model/takeover_rules.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.hpp"

namespace berth {
namespace {

constexpr auto image_keys = std::to_array<std::string_view>(
    {"auth", "auth_soft_fail", "force_pull", "image", "image_pull_timeout", "load"});

bool runs_image(const Task& task) {
  return task.driver == "docker" || task.driver == "podman";
}

// Any other name, like any image with force_pull, is looked up in its registry at each start.
bool is_pinned(std::string_view image) {
  const std::string_view name = split(image, '/').back();
  return name.find('@') != std::string_view::npos ||
         (name.find(':') != std::string_view::npos && !name.ends_with(":latest"));
}

bool names_one_image_for_good(const RawJson& settings) {
  const auto document = JsonDocument::parse(settings.text);
  if (!document) return false;
  const std::optional<JsonNode> image = document->root().find("image");
  const std::optional<JsonNode> forced = document->root().find("force_pull");
  if (!image || image->kind() != JsonNode::Kind::string || (forced && forced->to_raw().text != "false"))
    return false;
  return image->as_string().find('{') == std::string_view::npos && is_pinned(image->as_string());
}

bool admits_a_second_user(const VolumeRequest& volume) {
  const std::string& mode = volume.access_mode;
  if (volume.type == "host") {
    return volume.read_only || (mode != "single-node-writer" && mode != "single-node-single-writer");
  }
  return mode.starts_with("multi-node-") && (volume.read_only || mode != "multi-node-single-writer");
}

}  // namespace

RawJson image_settings(const Task& task) {
  if (!runs_image(task)) return {};
  const auto config = JsonDocument::parse(task.config.text);
  if (!config) return {};
  JsonWriter out;
  out.begin_object();
  for (const std::string_view key : image_keys) {
    if (const std::optional<JsonNode> value = config->root().find(key))
      write_json_member(out, key, value->to_raw());
  }
  out.end_object();
  return {out.take()};
}

bool pulls_first(const Job& job, const TaskGroup& group) {
  return !runs_to_completion(job) && group.update && group.update->pull_first.value_or(true) &&
         std::ranges::any_of(group.tasks, runs_image);
}

bool reuses_images(const TaskGroup& before, const TaskGroup& after) {
  return std::ranges::all_of(after.tasks, [&](const Task& task) {
    if (!runs_image(task)) return true;
    const Task* old = find_task(before, task.name);
    const RawJson settings = image_settings(task);
    // One that has ended, or has yet to run, holds no image.
    return old != nullptr && old->driver == task.driver && (!old->lifecycle || old->lifecycle->sidecar) &&
           image_settings(*old) == settings && names_one_image_for_good(settings);
  });
}

std::string obstacle_to_surge(const TaskGroup& group) {
  for (const auto& [name, volume] : group.volumes) {
    if (volume.sticky) return fmt::format("volume {} is sticky", quote(name));
    if (!admits_a_second_user(volume)) return fmt::format("volume {} is {}", quote(name), volume.access_mode);
  }
  if (*group.ephemeral_disk->migrate)
    return "ephemeral_disk.migrate copies data only once its tasks have ended";
  return "";
}

bool surges(const TaskGroup& group) {
  return group.migrate && group.migrate->surge.value_or(false) && obstacle_to_surge(group).empty();
}

bool is_ready_to_take_over(const Allocation& alloc) {
  if (!alloc.takeover || is_terminal(alloc)) return false;
  const bool is_deploying = !alloc.deployment_id.empty();
  if (alloc.takeover->awaits == TakeoverCue::images) {
    // One that has missed its healthy_deadline will fail its deployment, and is worth no outage.
    return alloc.takeover->has_images && !(is_deploying && health_of(alloc) == false);
  }
  const std::optional<UpdateStrategy>& update = group_of(alloc).update;
  const bool is_judged_by_hand = is_deploying && update && update->health_check == "manual";
  return health_of(alloc).value_or(is_judged_by_hand && alloc.client_status == ClientStatus::running);
}

}  // namespace berth
