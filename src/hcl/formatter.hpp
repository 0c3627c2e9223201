#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"

namespace berth::hcl {

// The file in the layout that HCL2's tools share. Only the blanks between tokens change, and the text is
// UTF-8 with no byte-order mark. Nothing, with an error in `diagnostics`, unless the file parses.
std::optional<std::string> format_file(std::string name, std::string_view bytes, Diagnostics& diagnostics);

}  // namespace berth::hcl
