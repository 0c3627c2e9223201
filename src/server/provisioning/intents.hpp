#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csi/plugin.hpp"
#include "store/state.hpp"

// The call that a volume's intent needs next, and what its outcome makes of the volume. Nothing here does
// I/O.
namespace berth::server {

// "created", "expanded" or "deleted".
std::string_view participle_of(VolumeIntent intent);

// False only if no call can have made one. Until a volume has its external ID, its setback counts just the
// failures that may have left a disk.
bool may_have_disk(const CsiVolume& volume);

// Whether the plugin turned the request down, and so did none of the work.
bool is_refusal(const csi::Failure& failure);

// What the turn for a call about the volume goes by: its disk or, until that is known, its name.
std::string turn_subject(const CsiVolume& volume);

std::vector<csi::Capability> capabilities_of(const CsiVolume& volume, const CsiControllerInfo& controller);

// What the call waits for, other than a controller.
Status check_ready_for_call(const store::State& state, const CsiVolume& volume);

// A volume that is deleted before it has an external ID is created first, which is how the ID is learnt.
csi::Call call_for(const CsiVolume& volume, const CsiInfo& controller);

struct Attempt {
  csi::Call call;
  std::string unanswered_before;  // The volume's `unanswered_by` before this call.
  int number = 1;                 // One more than the failures in a row before it.
  bool is_awaited = false;        // A request will hear of the outcome, so the volume need not keep it.
};

struct Verdict {
  std::optional<CsiVolume> volume;  // Unset if it is to be forgotten.
  std::optional<Status> answer;     // For the requests that wait. Unset while the work goes on.
  // Until the next call. Unset if the same request must not go to the same instance again.
  std::optional<Duration> pause = Duration::zero();
};

// `volume` is as it is stored now. Its intent may have changed since the call left.
Verdict judge(const store::State& state, CsiVolume volume, const Attempt& attempt,
              const csi::Outcome<csi::Reply>& outcome);

}  // namespace berth::server
