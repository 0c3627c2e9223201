#pragma once

#include <memory>
#include <string_view>

#include "base/json_reader.hpp"
#include "base/result.hpp"

namespace berth::api {

// An expression of the `filter` query parameter, such as `Status == "running" and "dc1" in Datacenters`.
// Immutable, so any thread may use it.
class Filter {
 public:
  static Result<Filter> parse(std::string_view expression);

  // An error if the expression names a field that `object` lacks, or compares unlike things.
  Result<bool> matches(JsonNode object) const;

  struct Expression;

 private:
  explicit Filter(std::shared_ptr<const Expression> root) : root_(std::move(root)) {}

  std::shared_ptr<const Expression> root_;
};

}  // namespace berth::api
