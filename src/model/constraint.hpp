#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/values.hpp"

namespace berth {

struct Constraint {
  std::string l_target;  // `attribute` in a job file.
  std::string r_target;  // `value`.
  std::string operand;   // `operator`.
  bool operator==(const Constraint&) const = default;
};
BOOST_DESCRIBE_STRUCT(Constraint, (), (l_target, r_target, operand))

struct Affinity {
  std::string l_target;
  std::string r_target;
  std::string operand;
  std::optional<int8_t> weight;  // From -100 to 100.
  bool operator==(const Affinity&) const = default;
};
BOOST_DESCRIBE_STRUCT(Affinity, (), (l_target, r_target, operand, weight))

struct SpreadTarget {
  std::string value;
  uint8_t percent = 0;
  bool operator==(const SpreadTarget&) const = default;
};
BOOST_DESCRIBE_STRUCT(SpreadTarget, (), (value, percent))

struct Spread {
  std::string attribute;
  std::optional<int8_t> weight;
  List<SpreadTarget> spread_target;
  bool operator==(const Spread&) const = default;
};
BOOST_DESCRIBE_STRUCT(Spread, (), (attribute, weight, spread_target))

}  // namespace berth
