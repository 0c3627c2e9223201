#pragma once

#include <span>
#include <string_view>

// What each task driver accepts in `config`. Jobs are checked against this at submission.
//
// As in Nomad, a number or bool may be written as a string and the reverse, and a string that holds
// ${...} may stand for any of the three. A map or block arrives as an object or as a list of objects.
namespace berth {

enum class ConfigType {
  string,
  number,  // Whole.
  boolean,
  string_list,
  string_or_list,
  string_map,
  block,   // At most one.
  blocks,  // Any number.
};

struct ConfigKey {
  std::string_view name;
  ConfigType type = ConfigType::string;
  std::span<const ConfigKey> keys = {};  // Of a block.
  bool required = false;
};

struct DriverSchema {
  std::string_view name;
  std::span<const ConfigKey> keys;
};

std::span<const DriverSchema> driver_schemas();

// Null for a driver that Berth does not know.
const DriverSchema* find_driver_schema(std::string_view driver);

}  // namespace berth
