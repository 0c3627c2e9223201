#pragma once

#include <string>
#include <string_view>

#include "csi/secrets.hpp"

namespace berth::client {

// The end of a plugin's output, fit for a status line: at most three lines, quoted, without the `secrets`.
// Empty if it has said nothing.
std::string last_words(std::string_view output, const csi::Secrets& secrets);

}  // namespace berth::client
