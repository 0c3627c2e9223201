#pragma once

#include <string_view>

namespace berth {

// A star stands for any text, or none. No other character is special.
bool matches_glob(std::string_view glob, std::string_view text);

}  // namespace berth
