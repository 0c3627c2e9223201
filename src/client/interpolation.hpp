#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"
#include "model/node.hpp"

namespace berth::client {

// What ${...} can refer to on a node.
struct Variables {
  StringMap node;  // By full name, as in "attr.kernel.name".
  StringMap env;

  const std::string* find(std::string_view name) const;
};

StringMap node_variables(const Node& node, const std::string& region);

// For `env` and `meta`: replaces each ${NAME} that is known and leaves all else as it is.
std::string substitute(std::string_view text, const Variables& variables);

// A reference that could not be resolved, and could be if the task had more variables.
struct Lack {
  std::string reference;  // As in "${ADDRESS}".
  std::string variable;   // Empty for an expression.
  std::string field;
};

// For a driver's config, where each string is an HCL template: $${ and %%{ are escapes, and an unknown
// name is an error that names it and the field. `lack` gets the first, if there is no other kind of error.
Result<RawJson> resolve_config(const RawJson& config, const Variables& variables,
                               std::optional<Lack>* lack = nullptr);

}  // namespace berth::client
