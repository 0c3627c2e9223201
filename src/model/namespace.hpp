#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace berth {

inline constexpr std::string_view default_namespace = "default";
inline constexpr std::string_view all_namespaces = "*";

struct NamespaceCapabilities {
  StringList enabled_task_drivers;
  StringList disabled_task_drivers;
  StringList enabled_network_modes;
  StringList disabled_network_modes;
  bool operator==(const NamespaceCapabilities&) const = default;
};
BOOST_DESCRIBE_STRUCT(NamespaceCapabilities, (),
                      (enabled_task_drivers, disabled_task_drivers, enabled_network_modes,
                       disabled_network_modes))

struct Namespace {
  std::string name;
  std::string description;
  std::string quota;
  std::optional<NamespaceCapabilities> capabilities;
  StringMap meta;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const Namespace&) const = default;
};
BOOST_DESCRIBE_STRUCT(Namespace, (),
                      (name, description, quota, capabilities, meta, create_index, modify_index))
BERTH_DECLARE_JSON(Namespace);

}  // namespace berth
