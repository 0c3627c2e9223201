#pragma once

#include <string_view>

// The requests that only a server makes of a client. Each is a PUT with a stored HostVolume as its body, and
// is safe to repeat. Any answer but 503 is final.
namespace berth::protocol {

// Makes, updates or registers the volume, and answers with it as the node has it.
inline constexpr std::string_view provide_volume_path = "/internal/host-volume/provide";
// With ?force, the node forgets the volume even if its plugin fails.
inline constexpr std::string_view remove_volume_path = "/internal/host-volume/remove";

}  // namespace berth::protocol
