#pragma once

#include <string>
#include <vector>

#include "protocol/messages.hpp"
#include "server/edit.hpp"

// Keeps claims and attachments in step with allocations, nodes, volumes and plugins.
namespace berth::server {

// Gives each new allocation its claims, and applies volumes::settle() to each disk that the changes concern.
void settle_claims(Edit& edit);

// One that is stale, or about another node's claim, changes nothing.
void apply_mount_report(Edit& edit, const std::string& node_id, const protocol::MountReport& report);

// The volume that a claim or an attachment was made for. Null once it is gone, or names another disk.
template <class T>
Ref<CsiVolume> volume_of(const store::State& state, const T& use) {
  Ref<CsiVolume> volume = state.find<CsiVolume>(store::volume_key(use.namespace_, use.volume_id));
  return volume && store::disk_key(*volume) == store::disk_key(use) ? volume : nullptr;
}

// See volumes::release_waits_for().
std::string release_waits_for(const store::State& state, const CsiClaim& claim);

// From its volume and its job, as far as they still exist.
std::optional<CsiMountOptions> mount_options_of(const store::State& state, const CsiClaim& claim);

}  // namespace berth::server
