#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "hcl/value.hpp"

namespace berth::hcl {

// Compact, with sorted keys, escaped as Go escapes it. Fails only for an infinite number.
Result<std::string> value_to_json(const Value& value);

// Arrays become tuples and objects become objects. Numbers keep every digit.
Result<Value> value_from_json(std::string_view json);

}  // namespace berth::hcl
