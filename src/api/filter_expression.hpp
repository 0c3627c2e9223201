#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/filter.hpp"

namespace re2 {
class RE2;
}

// A parsed filter: made in filter_parser.cpp, applied in filter.cpp.
namespace berth::api {

inline constexpr size_t max_filter_bytes = size_t{32} << 10;
inline constexpr int max_filter_depth = 32;
inline constexpr int max_filter_patterns = 32;
// Comparisons and items visited for one object. Nested `any` and `all` multiply them.
inline constexpr size_t max_filter_steps = 100'000;

struct Filter::Expression {
  enum class Kind { either, both, any, all, equals, contains, matches, is_empty, is_nil };

  Kind kind = Kind::both;
  bool negated = false;
  size_t position = 0;  // Counts characters from 1.

  std::vector<std::string> selector;
  std::string value;
  std::shared_ptr<const re2::RE2> pattern;
  std::vector<std::string> bindings;  // Of `any` and `all`: one name or two.
  std::vector<Expression> operands;
};

Result<Filter::Expression> parse_filter(std::string_view text);

// "filter, at character 7: PROBLEM"
Error filter_error(size_t position, std::string_view problem);

}  // namespace berth::api
