#pragma once

#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"

namespace berth::tmpl {

// Reads the KEY=VALUE lines that a template with `env = true` renders. A value may mix bare text, 'single
// quotes' and "double quotes" with JSON's escapes. An error gives the line and the cause, never the content.
Result<StringMap> parse_env_file(std::string_view text);

}  // namespace berth::tmpl
