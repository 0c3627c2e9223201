#pragma once

#include <cstddef>
#include <cstdint>

// What one template may cost. docs/template-functions.md lists these for users.
namespace berth::tmpl {

inline constexpr size_t max_template_bytes = size_t{4} << 20;

inline constexpr size_t max_delimiter_bytes = 256;

// Operands and actions in one template, and variables at one moment of a render.
inline constexpr size_t max_syntax_nodes = 250'000;

// Blocks and parentheses within each other, as written.
inline constexpr int max_nesting = 64;

// Calls of templates, blocks and parentheses that are open at one moment of a render.
inline constexpr int max_depth = 200;

// Of a value that is printed, compared, copied or decoded. One that holds itself is endlessly deep.
inline constexpr int max_value_depth = 64;

// Enough to parse and render at those depths. AddressSanitizer makes every frame far larger.
inline constexpr size_t needed_stack_bytes = size_t{__has_feature(address_sanitizer) ? 2048 : 512} << 10;

inline constexpr size_t max_output_bytes = size_t{16} << 20;

// All that one render builds, its output included. Nothing is freed until the render ends.
inline constexpr size_t max_memory_bytes = size_t{64} << 20;

// Distinct queries in one render.
inline constexpr size_t max_lookups = 4096;

// Spent on each operand evaluated and element visited. Slow functions spend more.
inline constexpr uint64_t max_steps = 10'000'000;

// Text costs one step for this many bytes.
inline constexpr uint64_t bytes_per_step = 8;

// Of an `env` template. Linux starts no program with much more.
inline constexpr size_t max_env_variables = 10'000;
inline constexpr size_t max_env_variable_bytes = (size_t{128} << 10) - 2;
inline constexpr size_t max_env_file_bytes = size_t{1} << 20;

inline constexpr size_t max_pattern_bytes = 4096;

}  // namespace berth::tmpl
