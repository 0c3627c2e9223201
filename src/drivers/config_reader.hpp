#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/values.hpp"

// Reads a task's `config` block where it has no nested blocks.
namespace berth::drivers {

struct ConfigOption {
  std::string_view name;
  std::variant<std::string*, int64_t*, bool*, std::vector<std::string>*, StringMap*> target;
};

// Numbers, booleans and strings stand in for each other, as they do in HCL.
Status read_options(std::string_view driver, const RawJson& json, const std::vector<ConfigOption>& options);

// The options are the described fields of `Config`, without any final underscore.
template <class Config>
Result<Config> read_config(std::string_view driver, const RawJson& json) {
  Config config;
  std::vector<ConfigOption> options;
  for_each_field<Config>([&](auto field) {
    std::string_view name = field.name;
    if (name.ends_with('_')) name.remove_suffix(1);
    options.push_back({name, &(config.*field.pointer)});
  });
  if (const Status status = read_options(driver, json, options); !status) return status.error();
  return config;
}

}  // namespace berth::drivers
