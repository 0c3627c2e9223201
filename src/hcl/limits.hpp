#pragma once

#include <cstddef>
#include <cstdint>

// What one file may cost. docs/hcl.md lists these for users.
namespace berth::hcl {

inline constexpr size_t max_file_bytes = size_t{4} << 20;

inline constexpr size_t max_name_bytes = 1024;

// Blocks, labels, expressions and heredoc lines in one file.
inline constexpr size_t max_syntax_nodes = 250'000;

// Blocks, brackets and operators within each other, and the depth of a value or type.
inline constexpr int max_nesting = 128;

// Errors, and apart from them warnings, that one pass reports.
inline constexpr size_t max_diagnostics = 20;

// Spent on each expression evaluated, element visited and block generated.
inline constexpr uint64_t max_work = 2'000'000;

// Text costs one unit of work for this many bytes.
inline constexpr uint64_t bytes_per_work = 32;

// One value, counting a shared part as often as it occurs.
inline constexpr size_t max_value_bytes = size_t{16} << 20;
inline constexpr size_t max_value_elements = 500'000;

inline constexpr size_t max_dynamic_blocks = 10'000;
inline constexpr size_t max_range_length = 1024;
inline constexpr int max_bcrypt_cost = 12;

// Finite numbers lie between 2^-this and 2^this, about 1e±331.
inline constexpr int max_number_exponent = 1100;

}  // namespace berth::hcl
