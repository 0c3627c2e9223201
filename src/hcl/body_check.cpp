#include "hcl/body_check.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::hcl {

bool check_attributes(const Block& block, Names known, Diagnostics& diagnostics) {
  bool clean = true;
  for (const Attribute& attribute : block.body.attributes) {
    if (std::ranges::find(known, attribute.name) != known.end()) continue;
    report(diagnostics,
           error_at(attribute.name_range,
                    fmt::format("unknown argument {} in a {} block", quote(attribute.name), block.type),
                    did_you_mean(attribute.name, known)));
    clean = false;
  }
  return clean;
}

bool check_blocks(const Block& block, Names known, Diagnostics& diagnostics) {
  bool clean = true;
  for (const Block& inner : block.body.blocks) {
    if (std::ranges::find(known, inner.type) != known.end()) continue;
    const std::string nearest = did_you_mean(inner.type, known);
    report(diagnostics,
           error_at(inner.type_range,
                    fmt::format("unknown block {} in a {} block", quote(inner.type), block.type),
                    nearest.empty() ? "if it is meant as an argument, put \"=\" after its name" : nearest));
    clean = false;
  }
  return clean;
}

bool check_label_count(const Block& block, size_t count, Diagnostics& diagnostics) {
  if (block.labels.size() == count) return true;
  report(diagnostics, error_at(block.type_range, fmt::format("a {} block takes {}, not {}", block.type,
                                                             count_of(static_cast<int64_t>(count), "label"),
                                                             block.labels.size())));
  return false;
}

const Attribute* require_attribute(const Block& block, std::string_view name, Diagnostics& diagnostics) {
  const Attribute* attribute = block.body.find_attribute(name);
  if (attribute == nullptr) {
    report(diagnostics,
           error_at(block.type_range, fmt::format("a {} block needs {}", block.type, quote(name))));
  }
  return attribute;
}

}  // namespace berth::hcl
