#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tmpl/heap.hpp"

// Go's fmt package.
namespace berth::tmpl {

// One directive, such as %-8.3f.
struct Format {
  char32_t verb = 'v';
  bool plus = false;
  bool minus = false;
  bool sharp = false;
  bool space = false;
  bool zero = false;
  bool names_fields = false;  // %+v
  bool as_source = false;     // %#v
  size_t width = 0;
  std::optional<size_t> precision;
};

// Returns false, having printed nothing, if the verb does not suit the value.
bool print_scalar(Buffer& out, const Value& value, const Format& format);

void print_value(Buffer& out, const Value& value, const Format& format = {});
// As `{{ value }}` does.
void print_action(Buffer& out, const Value& value);
// Sprint: a space goes between two values if neither is a string.
void print_all(Buffer& out, std::span<const Value> values);
// Sprintf.
void print_formatted(Buffer& out, std::string_view format, std::span<const Value> arguments);

// The value as %v prints it.
Value to_text(Heap& heap, const Value& value);

// The fewest digits that give the number back, with an exponent if that is below `low` or at least `high`.
std::string shortest_float(double number, int low = -4, int high = 6);

}  // namespace berth::tmpl
