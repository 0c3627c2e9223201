#pragma once

#include <set>
#include <string>
#include <string_view>

namespace berth::client {

// The end of a plugin's output, fit for a status line: at most three lines, quoted, without the `secrets`.
// Empty if it has said nothing.
std::string last_words(std::string_view output, const std::set<std::string>& secrets);

}  // namespace berth::client
