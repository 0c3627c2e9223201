#include "base/json.hpp"

#include <algorithm>

namespace berth::detail {

void read_members(JsonNode node, const std::vector<FieldReader>& readers, void* object) {
  // Our own documents keep the order of declaration, so the search starts after the last match.
  auto resume = readers.begin();
  const auto read_member = [&](std::string_view key, JsonNode value) {
    auto reader = std::find_if(resume, readers.end(), [key](const FieldReader& r) { return r.name == key; });
    if (reader == readers.end()) {
      reader = std::ranges::find_if(readers,
                                    [key](const FieldReader& r) { return equal_ignoring_case(r.name, key); });
    }
    if (reader == readers.end()) return;
    reader->read(value, object);
    resume = reader + 1;
  };
  node.for_each_member(std::ref(read_member));  // By value, each object would cost an allocation.
}

Duration read_duration(JsonNode node) {
  if (node.kind() != JsonNode::Kind::string) return Duration(node.as_integer());
  const auto duration = parse_duration(node.as_string());
  if (!duration) node.mismatch("a duration, in nanoseconds or as in \"1m30s\"");
  return *duration;
}

Timestamp read_timestamp(JsonNode node) {
  if (node.kind() != JsonNode::Kind::string) return Timestamp(Duration(node.as_integer()));
  const auto time = parse_timestamp(node.as_string());
  if (!time) node.mismatch("a time in the form 2006-01-02T15:04:05Z");
  return *time;
}

Bytes read_bytes(JsonNode node) {
  auto data = base64_decode(node.as_string());
  if (!data) node.mismatch("base64");
  return {std::move(*data)};
}

}  // namespace berth::detail
