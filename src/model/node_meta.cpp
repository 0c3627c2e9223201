#include "model/node_meta.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"

namespace berth {
namespace {

// It travels in each description of the node.
constexpr size_t max_dynamic_bytes = size_t{64} << 10;

bool is_letter(unsigned char c) {
  return std::isalpha(c) != 0 || c == '_' || c >= 0x80;
}

// So that ${meta.KEY} can name it.
bool is_identifier(std::string_view part) {
  const auto continues = [](unsigned char c) { return is_letter(c) || std::isdigit(c) != 0 || c == '-'; };
  return !part.empty() && is_letter(part.front()) && std::ranges::all_of(part, continues);
}

}  // namespace

NodeMeta overlay_meta(StringMap configured, MetaChanges dynamic) {
  NodeMeta all{.meta = configured, .dynamic = std::move(dynamic), .static_ = std::move(configured)};
  for (const auto& [key, value] : all.dynamic) {
    if (value) {
      all.meta[key] = *value;
    } else {
      all.meta.erase(key);
    }
  }
  all.meta.written = all.dynamic.written = all.static_.written = true;
  return all;
}

Result<NodeMeta> change_meta(const NodeMeta& current, const MetaChanges& changes) {
  if (changes.empty()) return invalid("Meta names no key to set or to unset");
  MetaChanges dynamic = current.dynamic;
  for (const auto& [key, value] : changes) {
    if (value && !std::ranges::all_of(split(key, '.'), is_identifier)) {
      return invalid(
          "{} cannot be a meta key; join names with dots, each a letter or _ followed by letters, digits, _ "
          "and -",
          quote(key));
    }
    if (value || current.static_.contains(key)) {
      dynamic[key] = value;
    } else {
      dynamic.erase(key);
    }
  }
  if (to_json(dynamic).size() > max_dynamic_bytes)
    return invalid("a node's dynamic meta is limited to 64 KiB");
  return overlay_meta(current.static_, std::move(dynamic));
}

}  // namespace berth
