#include "volumes/history_rules.hpp"

#include <algorithm>

#include "volumes/sharing.hpp"

namespace berth::volumes {
namespace {

using Kind = VolumeEventKind;

bool has_failed_anew(const Setback& before, const Setback& after) {
  return !after.error.empty() && (after.failures > before.failures || after.error != before.error);
}

VolumeEvent with_detail(VolumeEvent event, std::string detail) {
  event.detail = std::move(detail);
  return event;
}

VolumeEvent as_failure(VolumeEvent event, std::string_view step, const Setback& setback) {
  event.step = step;
  return with_detail(std::move(event), setback.error);
}

// What follows the reason is advice, such as to fence a node, which must not be taken once it is history.
std::string reason_to_wait(const CsiClaim& claim) {
  return claim.step == ClaimStep::waiting ? claim.waits_for.substr(0, claim.waits_for.find("; ")) : "";
}

std::string_view call_in(MountStep step) {
  if (step == MountStep::staging) return "stage";
  if (step == MountStep::unpublishing) return "unmount";
  if (step == MountStep::unstaging) return "unstage";
  return step == MountStep::published ? "expand" : "mount";
}

std::string_view call_in(VolumeIntent intent) {
  if (intent == VolumeIntent::creating) return "create";
  return intent == VolumeIntent::deleting ? "delete" : "expand";
}

// Between characters, so that it stays valid UTF-8.
void cut_detail(std::string& detail) {
  if (detail.size() <= longest_event_detail) return;
  size_t end = longest_event_detail;
  while (end > 0 && (static_cast<unsigned char>(detail[end]) & 0xC0U) == 0x80U) {
    --end;
  }
  detail.replace(end, std::string::npos, "...");
}

// Null unless the same step has failed in the same way, with nothing else from that user in between.
Ref<VolumeEvent> repeated_failure(const std::vector<Ref<VolumeEvent>>& history, const VolumeEvent& event) {
  const auto latest = std::find_if(history.rbegin(), history.rend(), [&](const Ref<VolumeEvent>& earlier) {
    return earlier->node_id == event.node_id && earlier->alloc_id == event.alloc_id;
  });
  if (latest == history.rend()) return nullptr;
  const VolumeEvent& earlier = **latest;
  const bool is_same =
      earlier.kind == event.kind && earlier.step == event.step && earlier.detail == event.detail;
  return is_same ? *latest : nullptr;
}

// Null if the history shows none.
Ref<VolumeEvent> latest_mount(const std::vector<Ref<VolumeEvent>>& history) {
  const auto latest = std::find_if(history.rbegin(), history.rend(), [](const Ref<VolumeEvent>& event) {
    return event->kind == Kind::mounted;
  });
  return latest == history.rend() ? nullptr : *latest;
}

}  // namespace

VolumeEvent event_about(const CsiClaim& claim, VolumeEventKind kind) {
  return {.namespace_ = claim.namespace_,
          .volume_id = claim.volume_id,
          .kind = kind,
          .node_id = claim.node_id,
          .node_name = claim.node_name,
          .job_id = claim.job_id,
          .alloc_id = claim.alloc_id};
}

Events events_of(const CsiVolume* before, const CsiVolume* after) {
  if (after == nullptr) return {};
  const auto event = [&](Kind kind) {
    return VolumeEvent{.namespace_ = after->namespace_, .volume_id = after->id, .kind = kind};
  };
  Events events;
  const bool had_disk = before != nullptr && !before->external_id.empty();
  if (!had_disk && !after->external_id.empty()) events.push_back(event(Kind::registered));
  if (had_disk && before->capacity > 0 && after->capacity > before->capacity)
    events.push_back(with_detail(event(Kind::expanded), std::to_string(after->capacity)));
  if (has_failed_anew(before != nullptr ? before->setback : Setback(), after->setback))
    events.push_back(as_failure(event(Kind::failed), call_in(after->intent), after->setback));
  return events;
}

Events events_of(const CsiClaim* before, const CsiClaim* after) {
  if (after == nullptr) return before != nullptr ? Events{event_about(*before, Kind::released)} : Events();
  const auto event = [&](Kind kind) { return event_about(*after, kind); };
  const auto has_become = [&](ClaimStep step) {
    return after->step == step && (before == nullptr || before->step != step);
  };
  const MountStatus earlier = before != nullptr ? before->mount : MountStatus();
  const MountStatus& mount = after->mount;

  Events events;
  if (before == nullptr) events.push_back(with_detail(event(Kind::claimed), reason_to_wait(*after)));
  if (mount.step == MountStep::published && earlier.step != MountStep::published) {
    if (!is_multi_node(after->capability)) events.push_back(event(Kind::moved));
    events.push_back(event(Kind::mounted));
  }
  if (has_become(ClaimStep::withdrawn)) events.push_back(event(Kind::withdrawn));
  if (has_become(ClaimStep::revoked)) events.push_back(event(Kind::fenced));
  if (has_failed_anew(earlier.setback, mount.setback))
    events.push_back(as_failure(event(Kind::failed), call_in(mount.step), mount.setback));
  if (!mount.ailment.empty() && mount.ailment != earlier.ailment)
    events.push_back(with_detail(event(Kind::ailing), mount.ailment));
  return events;
}

Events events_of(const CsiAttachment* before, const CsiAttachment* after) {
  if (before == nullptr && after == nullptr) return {};
  const CsiAttachment& latest = after != nullptr ? *after : *before;
  const auto event = [&](Kind kind) {
    return VolumeEvent{.namespace_ = latest.namespace_,
                       .volume_id = latest.volume_id,
                       .kind = kind,
                       .node_id = latest.node_id,
                       .node_name = latest.node_name};
  };
  const AttachStep was = before != nullptr ? before->step : AttachStep::attaching;
  const AttachStep is = after != nullptr ? after->step : AttachStep::detached;

  Events events;
  if (was == AttachStep::attaching && is == AttachStep::attached) events.push_back(event(Kind::attached));
  if (before != nullptr && was != AttachStep::detached && is == AttachStep::detached)
    events.push_back(event(Kind::detached));
  if (after != nullptr && has_failed_anew(before != nullptr ? before->setback : Setback(), after->setback)) {
    const bool is_leaving = is == AttachStep::detaching || is == AttachStep::releasing;
    events.push_back(as_failure(event(Kind::failed), is_leaving ? "detach" : "attach", after->setback));
  }
  return events;
}

std::optional<VolumeEvent> entry_for(const std::vector<Ref<VolumeEvent>>& history, VolumeEvent event) {
  cut_detail(event.detail);
  if (event.kind == Kind::moved) {
    const Ref<VolumeEvent> mount = latest_mount(history);
    if (!mount || mount->node_id == event.node_id) return std::nullopt;
    event.from_node = mount->node_name;
  }
  if (event.kind == Kind::failed || event.kind == Kind::ailing) {
    if (const Ref<VolumeEvent> earlier = repeated_failure(history, event)) {
      VolumeEvent again = *earlier;
      ++again.repeats;
      return again;
    }
  }
  event.serial = history.empty() ? 1 : history.back()->serial + 1;
  return event;
}

}  // namespace berth::volumes
