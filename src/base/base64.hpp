#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// The standard alphabet, with padding. Decoding skips line breaks.
std::string base64_encode(std::string_view bytes);
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace berth
