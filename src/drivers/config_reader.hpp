#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/values.hpp"

// Reads a task's `config` block.
namespace berth::drivers {

struct ConfigOption;

// A list that may also be written as its only item.
struct StringOrList {
  std::vector<std::string> items;
};

// A nested block. `open` is called for each one that is written, and gives the options to fill.
struct ConfigBlock {
  std::function<std::vector<ConfigOption>()> open;
};

struct ConfigOption {
  std::string_view name;
  std::variant<std::string*, int64_t*, std::optional<int64_t>*, bool*, std::vector<std::string>*,
               StringOrList*, StringMap*, ConfigBlock>
      target;
};

// Numbers, booleans and strings stand in for each other, as they do in HCL.
Status read_options(std::string_view driver, const RawJson& json, const std::vector<ConfigOption>& options);

template <class T>
inline constexpr bool is_block_list = false;
template <class T>
inline constexpr bool is_block_list<std::vector<T>> = Described<T>;

// The options are the described fields of `Config`, without any final underscore. A described field is a
// block, and a vector of such is a block that may be repeated.
template <class Config>
std::vector<ConfigOption> config_options(Config& config) {
  std::vector<ConfigOption> options;
  for_each_field<Config>([&](auto field) {
    std::string_view name = field.name;
    if (name.ends_with('_')) name.remove_suffix(1);
    auto* member = &(config.*field.pointer);
    using Member = std::remove_pointer_t<decltype(member)>;
    if constexpr (Described<Member>) {
      options.push_back({name, ConfigBlock{[member] { return config_options(*member); }}});
    } else if constexpr (is_block_list<Member>) {
      options.push_back({name, ConfigBlock{[member] { return config_options(member->emplace_back()); }}});
    } else {
      options.push_back({name, member});
    }
  });
  return options;
}

template <class Config>
Result<Config> read_config(std::string_view driver, const RawJson& json) {
  Config config;
  if (const Status status = read_options(driver, json, config_options(config)); !status)
    return status.error();
  return config;
}

// For a block whose options are spread over several structs.
template <class... Configs>
Status read_configs(std::string_view driver, const RawJson& json, Configs&... configs) {
  std::vector<ConfigOption> options;
  for (const std::vector<ConfigOption>& part : {config_options(configs)...}) {
    options.insert(options.end(), part.begin(), part.end());
  }
  return read_options(driver, json, options);
}

}  // namespace berth::drivers
