#include "server/recovery/doubts.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/csi_volume_rules.hpp"
#include "server/csi_claims.hpp"
#include "server/provisioning/disks.hpp"

namespace berth::server {
namespace {

using store::Absentee;

// A node that lacked the plugin may have got it since. `volume` is null if it is not known.
bool could_hold(const Absentee& node, const CsiVolume* volume) {
  if (volume == nullptr) return true;
  const auto place = node.places.find(volume->plugin_id);
  return place == node.places.end() || can_reach(place->second, *volume);
}

bool has_absent_suspect(const store::State& state, const CsiVolume* volume) {
  return state.cluster().is_settling ||
         std::ranges::any_of(state.table<Absentee>().rows(),
                             [&](const auto& row) { return could_hold(*row.second, volume); });
}

// So that the claims and attachments of one disk agree, whichever volumes they were made through.
template <class T>
bool is_disk_in_doubt(const store::State& state, const T& use) {
  if (!state.cluster().is_settling && state.table<Absentee>().size() == 0) return false;
  const auto is_suspect = [&](const auto& one) {
    return has_absent_suspect(state, volume_of(state, *one).get());
  };
  const std::string disk = store::disk_key(use);
  return std::ranges::any_of(state.csi_claims_by_disk().of(disk), is_suspect) ||
         std::ranges::any_of(state.attachments_by_disk().of(disk), is_suspect);
}

std::string waiting_for_absentees(const std::vector<Ref<Absentee>>& absent) {
  constexpr size_t most_named = 5;
  std::vector<std::string> names;
  for (const Ref<Absentee>& node : absent | std::views::take(most_named)) {
    names.push_back(fmt::format("{} ({})", quote(node->name), short_id(node->id)));
  }
  if (absent.size() > most_named) names.push_back(fmt::format("{} more", absent.size() - most_named));
  const Absentee& first = *absent.front();
  const std::string remedy =
      first.is_outdated
          ? fmt::format("upgrade the agent of {}, which is too old to say", quote(first.name))
          : fmt::format("if {} is off, run `berth node fence {}`", quote(first.name), short_id(first.id));
  return fmt::format(
      "since the restore, {} yet to say whether it is in use there: {}; {}. If no node that has not reported "
      "uses any volume, run `berth operator snapshot settle`",
      absent.size() == 1 ? "a node has" : "nodes have", join(names, ", "), remedy);
}

}  // namespace

bool can_reach(const CsiTopology& place, const CsiVolume& volume) {
  return volume.topologies.empty() || std::ranges::any_of(volume.topologies, [&](const CsiTopology& one) {
           return lies_within(place, one);
         });
}

bool is_in_doubt(const store::State& state, const CsiVolume& volume) {
  return has_absent_suspect(state, &volume) || is_disk_in_doubt(state, volume);
}

bool is_in_doubt(const store::State& state, const CsiClaim& claim) {
  return is_disk_in_doubt(state, claim);
}

bool is_in_doubt(const store::State& state, const CsiAttachment& attachment) {
  return is_disk_in_doubt(state, attachment);
}

bool may_end_doubts(const store::State& state, const store::ChangeSet& changes) {
  const auto ends_settling = [](const auto& change) { return change.before && change.before->is_settling; };
  return !state.cluster().is_settling && (!changes.of<Absentee>().empty() ||
                                          std::ranges::any_of(changes.of<store::Cluster>(), ends_settling));
}

std::string roll_call_waits_for(const store::State& state, const CsiVolume& volume) {
  if (!is_in_doubt(state, volume)) return "";
  std::vector<Ref<Absentee>> absent = state.table<Absentee>().with_prefix("");
  const auto is_cleared = [&](const Ref<Absentee>& node) { return !could_hold(*node, &volume); };
  // Otherwise the doubt comes through another volume that names the disk.
  if (state.cluster().is_settling || !std::ranges::all_of(absent, is_cleared))
    std::erase_if(absent, is_cleared);
  if (!absent.empty()) return waiting_for_absentees(absent);
  return "since the restore, nodes that joined after the snapshot have not had their settling time to "
         "report; "
         "if there are none, run `berth operator snapshot settle`";
}

Status check_intent_after_restore(const store::State& state, const CsiVolume& volume) {
  const bool is_harmful =
      volume.intent == VolumeIntent::deleting || volume.intent == VolumeIntent::expanding_offline;
  if (!is_harmful || state.cluster().restore_index == 0) return {};
  if (is_in_doubt(state, volume)) return Error{ErrorKind::unavailable, roll_call_waits_for(state, volume)};
  const Ref<CsiAttachment> attachment = any_attachment_of(state, volume);
  if (!attachment) return {};
  return make_error(ErrorKind::unavailable, "it is still attached to node {}", quote(attachment->node_name));
}

}  // namespace berth::server
