#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth {

// As in "512", "1.5 GB" (powers of 1000) and "2GiB" (of 1024), in any case.
std::optional<int64_t> parse_bytes(std::string_view text);

}  // namespace berth
