#pragma once

#include <cstdint>

#include "tmpl/value.hpp"

// How sprig reads any value as a number. What is none becomes 0.
namespace berth::tmpl {

int64_t loose_integer(const Value& value);
double loose_float(const Value& value);

}  // namespace berth::tmpl
