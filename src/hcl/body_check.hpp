#pragma once

#include <initializer_list>
#include <string_view>

#include "base/diagnostic.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

using Names = std::initializer_list<std::string_view>;

// Each reports what the block holds that is not listed, and returns whether there was nothing.
bool check_attributes(const Block& block, Names known, Diagnostics& diagnostics);
bool check_blocks(const Block& block, Names known, Diagnostics& diagnostics);

bool check_label_count(const Block& block, size_t count, Diagnostics& diagnostics);

// Null, with an error, if it is missing.
const Attribute* require_attribute(const Block& block, std::string_view name, Diagnostics& diagnostics);

}  // namespace berth::hcl
