#include "server/volume_history.hpp"

#include <algorithm>
#include <map>

#include "volumes/history_rules.hpp"

namespace berth::server {
namespace {

// What the whole change set did to each object, in the order of their first changes.
template <class T>
void add_volume_events(const store::ChangeSet& changes, volumes::Events& events) {
  store::Changes<T> net;
  std::map<std::string_view, size_t> places;
  for (const store::Change<T>& change : changes.of<T>()) {
    const auto [place, is_first] = places.try_emplace(change.key, net.size());
    if (is_first) net.push_back(change);
    net[place->second].after = change.after;
  }
  for (const auto& [key, before, after] : net) {
    std::ranges::move(volumes::events_of(before.get(), after.get()), std::back_inserter(events));
  }
}

void add_silences(const Edit& edit, volumes::Events& events) {
  for (const auto& [id, before, after] : edit.changes().of<Node>()) {
    if (!before || !after || before->status != NodeStatus::ready) continue;
    if (after->status != NodeStatus::down && after->status != NodeStatus::disconnected) continue;
    for (const Ref<CsiClaim>& claim : edit.state().csi_claims_by_node().of(id)) {
      if (holds_disk(*claim)) events.push_back(volumes::event_about(*claim, VolumeEventKind::node_silent));
    }
  }
}

// As a lease counts its fences. Only an operator revokes a claim without one.
std::string means_of_fence(const Edit& edit, const std::string& node_id) {
  for (const auto& [id, before, after] : edit.changes().of<NodeLease>()) {
    if (id != node_id || !after) continue;
    for (const auto& [means, count] : after->fences) {
      if (!before || !before->fences.contains(means) || before->fences.at(means) != count) return means;
    }
  }
  return "operator";
}

void append_to_history(Edit& edit, const VolumeEvent& event) {
  // An attachment may outlive its volume.
  if (!edit.state().find<CsiVolume>(store::volume_key(event.namespace_, event.volume_id))) return;
  const auto history = history_of(edit.state(), event.namespace_, event.volume_id);
  std::optional<VolumeEvent> entry = volumes::entry_for(history, event);
  if (!entry) return;
  if (entry->repeats == 0 && history.size() >= volumes::history_length) edit.erase(history.front());
  edit.put(*std::move(entry));
}

}  // namespace

void record_volume_history(Edit& edit) {
  for (const auto& [key, before, after] : edit.changes().of<CsiVolume>()) {
    if (after) continue;
    for (const Ref<VolumeEvent>& event : history_of(edit.state(), before->namespace_, before->id)) {
      edit.erase(event);
    }
  }
  volumes::Events events;
  add_volume_events<CsiVolume>(edit.changes(), events);
  add_volume_events<CsiClaim>(edit.changes(), events);
  add_volume_events<CsiAttachment>(edit.changes(), events);
  add_silences(edit, events);
  if (events.empty()) return;
  // Within one change set, what ends comes before what that makes room for.
  using enum VolumeEventKind;
  for (const VolumeEventKind kind : {registered, expanded, node_silent, withdrawn, fenced, released, detached,
                                     claimed, attached, moved, mounted, failed, ailing}) {
    for (VolumeEvent& event : events) {
      if (event.kind != kind) continue;
      if (kind == fenced) event.detail = means_of_fence(edit, event.node_id);
      append_to_history(edit, event);
    }
  }
}

std::vector<Ref<VolumeEvent>> history_of(const store::State& state, std::string_view namespace_,
                                         const VolumeId& id) {
  return state.table<VolumeEvent>().with_prefix(store::volume_key(namespace_, id) + store::key_separator);
}

}  // namespace berth::server
