#pragma once

#include <string_view>

// How a server reaches a CSI controller through the node that runs it.
namespace berth::protocol {

// A PUT with a csi::encode_call() as its body, and the parameters `instance` and `deadline` (in nanoseconds
// from now). The answer is 200 with a csi::encode_outcome(). After any 4xx the plugin has not been called.
inline constexpr std::string_view controller_call_path = "/internal/csi/controller";

}  // namespace berth::protocol
