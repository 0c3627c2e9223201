#pragma once

#include <string>
#include <string_view>

namespace berth::crypto {

// SHA-256, as 64 hexadecimal digits.
std::string hex_digest(std::string_view bytes);

}  // namespace berth::crypto
