#pragma once

#include <string>
#include <string_view>

namespace berth::config {

// Whether the value of such a key may be a secret. A misspelt "token" counts too.
bool suggests_secret(std::string_view key);

// The line with asterisks over the value of each such key, in `key = "value"`, `"key": "value"` and
// `key=value` alike. Its length does not change.
std::string mask_secrets(std::string_view line);

}  // namespace berth::config
