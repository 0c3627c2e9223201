#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tmpl/value.hpp"

// Go's literals, as written in a template. Each gives nothing if the text is malformed.
namespace berth::tmpl {

// "text" or `text`, with its quotes.
std::optional<std::string> read_string_literal(std::string_view written);

// 'c', with its quotes.
std::optional<Value> read_character_literal(std::string_view written);

// An int, a float64 or a complex128, by how it is written. A uint64 if it is whole and too large for an int.
std::optional<Value> read_number_literal(std::string_view written);

}  // namespace berth::tmpl
