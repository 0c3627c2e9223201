#pragma once

#include <optional>
#include <string_view>

#include "tmpl/heap.hpp"

// YAML 1.1 as Go's yaml.v2 reads and writes it.
namespace berth::tmpl {

// What a scalar without quotes stands for. A string refers to `text`.
Value resolve_yaml_scalar(std::string_view text);

// The first document. Nothing if the text is not YAML.
std::optional<Value> decode_yaml(Heap& heap, std::string_view text);

Value encode_yaml(Heap& heap, const Value& value);

}  // namespace berth::tmpl
