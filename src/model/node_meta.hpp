#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

// A node's meta is what its configuration says, overlaid with what was set through the API.
namespace berth {

// A key without a value is taken away.
using MetaChanges = Map<std::optional<std::string>>;

struct NodeMetaRequest {
  std::string node_id;
  MetaChanges meta;
};
BOOST_DESCRIBE_STRUCT(NodeMetaRequest, (), (node_id, meta))

struct NodeMeta {
  StringMap meta;  // What results from the other two.
  MetaChanges dynamic;
  StringMap static_;
};
BOOST_DESCRIBE_STRUCT(NodeMeta, (), (meta, dynamic, static_))

NodeMeta overlay_meta(StringMap configured, MetaChanges dynamic);

// `current` with a request's changes, unless a key is malformed or the result too large.
Result<NodeMeta> change_meta(const NodeMeta& current, const MetaChanges& changes);

}  // namespace berth
