#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.hpp"
#include "csi/failure.hpp"

namespace berth::volumes {

// A call that lets go of something is never given up on.
enum class Direction : uint8_t { taking, releasing };

// How long to wait after this many failures in a row. Nothing if the same request to the same instance of the
// plugin must not be made again. Any pause ends early when the request or the instance changes.
std::optional<Duration> pause_after(const csi::Failure& failure, int failures, Direction direction);

// Ends the error of an attach or a mount that gets no such pause.
inline constexpr std::string_view not_repeated =
    "; the call is repeated only when the volume is changed, the plugin restarts or the job is stopped and "
    "run";

}  // namespace berth::volumes
