#pragma once

#include <string_view>

#include "tmpl/template.hpp"

namespace berth::tmpl {

// Renders with the JSON as the dot, for a command's -t. Whole numbers are integers, and null is an empty map.
Rendering render_data(const Program& program, std::string_view json, Timestamp now);

}  // namespace berth::tmpl
