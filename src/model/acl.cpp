#include "model/acl.hpp"

namespace berth {

BERTH_DEFINE_JSON(AclPolicy);
BERTH_DEFINE_JSON(AclRole);
BERTH_DEFINE_JSON(AclToken);

void write_custom_json(JsonWriter& out, const TokenLifetime& lifetime) {
  out.string(lifetime.length == 0s ? "" : format_duration(lifetime.length));
}

void read_custom_json(JsonNode node, TokenLifetime& lifetime) {
  if (node.kind() != JsonNode::Kind::string) {
    lifetime.length = Duration(node.as_integer());
  } else if (!node.as_string().empty()) {
    const Result<Duration> length = parse_duration(node.as_string());
    if (!length) node.mismatch("a duration");
    lifetime.length = *length;
  }
}

}  // namespace berth
