#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/time.hpp"

namespace berth::hcl {
struct Body;
}

// A field's name is its key in the file, and its type says how a later file merges over an earlier one:
//
//   a plain value       is replaced, unless the later one is "", 0 or false
//   std::optional       is replaced whenever it is written
//   Strings             are appended
//   StringTable, Named  gain entries, and replace whole those of the same name
//   Clusters            merge the blocks that have the same `name`
//
// So no field has a default of its own: defaults are one more layer, beneath the files.
//
// A struct that declares `lenient` only warns of unknown keys, because Nomad lets them pass there.
// One that declares `inlined` is no block: its keys belong to the struct that holds it.
namespace berth::config {

using Strings = std::vector<std::string>;
using StringTable = std::map<std::string, std::string, std::less<>>;

// Blocks with a label, as in `host_volume "data" { }`.
template <class T>
using Named = std::map<std::string, T, std::less<>>;

// Blocks that are told apart by their `name` argument.
template <class T>
using Clusters = std::vector<T>;

// Never shown.
struct Secret {
  std::string value;
  bool operator==(const Secret&) const = default;
};

// As in "100GB" and "1MiB".
struct ByteSize {
  int64_t bytes = 0;
  bool operator==(const ByteSize&) const = default;
};

// A block whose keys are another program's business. It may hold secrets, so it is never shown.
struct RawBlock {
  std::shared_ptr<const hcl::Body> body;
  bool operator==(const RawBlock&) const = default;
};

// A bad value here stops the agent, but passes `config validate` with a warning, as it passes Nomad's.
template <class T>
struct CheckedAtStart {
  T value{};
  bool operator==(const CheckedAtStart&) const = default;
};

template <class T>
concept Lenient = T::lenient;
template <class T>
concept Inlined = T::inlined;

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

// A final underscore, which avoids a keyword, is no part of the key.
constexpr std::string_view key_of(std::string_view member) {
  return member.ends_with('_') ? member.substr(0, member.size() - 1) : member;
}

// "client" and "meta" give "client.meta".
inline std::string path_to(std::string_view parent, std::string_view key) {
  return parent.empty() ? std::string(key) : std::string(parent).append(".").append(key);
}

}  // namespace berth::config
