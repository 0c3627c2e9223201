#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace berth {

inline constexpr size_t max_variable_path_bytes = 128;
inline constexpr size_t max_variable_bytes = size_t{64} << 10;  // Of all its keys and values.

inline constexpr Duration default_lock_ttl = 15s;
inline constexpr Duration default_lock_delay = 15s;

// In JSON as in "15s". Zero stands for "not given".
struct LockPeriod {
  Duration length{};
  bool operator==(const LockPeriod&) const = default;
};
void write_custom_json(JsonWriter& out, const LockPeriod& period);
void read_custom_json(JsonNode node, LockPeriod& period);

struct VariableLock {
  std::string id;
  LockPeriod ttl;
  LockPeriod lock_delay;
};
BOOST_DESCRIBE_STRUCT(VariableLock, (), (id, ttl, lock_delay))

struct Variable {
  std::string namespace_;
  std::string path;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  StringMap items;
  std::optional<VariableLock> lock;
  std::string sealed_with;  // The root key that encrypts the stored record.
};
BOOST_DESCRIBE_STRUCT(Variable, (),
                      (namespace_, path, create_index, modify_index, create_time, modify_time, items, lock,
                       sealed_with))
BERTH_FIELD(Variable, create_time, .unix_nanos = true)
BERTH_FIELD(Variable, modify_time, .unix_nanos = true)
BERTH_FIELD(Variable, items, .omit_empty = true)
BERTH_FIELD(Variable, lock, .omit_empty = true)
BERTH_FIELD(Variable, sealed_with, .internal = true)
BERTH_DECLARE_JSON(Variable);

// A variable without its items.
struct VariableStub {
  std::string namespace_;
  std::string path;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  std::optional<VariableLock> lock;
};
BOOST_DESCRIBE_STRUCT(VariableStub, (),
                      (namespace_, path, create_index, modify_index, create_time, modify_time, lock))
BERTH_FIELD(VariableStub, create_time, .unix_nanos = true)
BERTH_FIELD(VariableStub, modify_time, .unix_nanos = true)
BERTH_FIELD(VariableStub, lock, .omit_empty = true)
BERTH_DECLARE_JSON(VariableStub);

// As from_json(), but an error never quotes a value.
Result<Variable> parse_variable(std::string_view json);

Status check_variable_path(std::string_view path);

// Its path, its size and its lock.
Status check_variable(const Variable& variable);

}  // namespace berth
