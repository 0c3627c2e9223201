#pragma once

#include <string>
#include <string_view>

namespace berth {

// As one word of a shell's command line, in quotes.
std::string for_shell(std::string_view word);

// The same, but bare if it needs none.
std::string shell_word(std::string_view word);

}  // namespace berth
