#include "api/node_meta_routes.hpp"

#include "client/client.hpp"
#include "model/node_meta.hpp"

namespace berth::api {
namespace {

struct AboutNode {
  std::string node_id;
};
BOOST_DESCRIBE_STRUCT(AboutNode, (), (node_id))

void apply(client::Client& client, const Call& call) {
  const Result<NodeMetaRequest> request = call.body<NodeMetaRequest>();
  if (!request) return call.fail(request.error());
  client.change_meta(request->meta, [call](const Result<NodeMeta>& meta) {
    meta ? call.reply_json(to_json(*meta)) : call.fail(meta.error());
  });
}

}  // namespace

Routes node_meta_routes(client::Client& client) {
  const auto read = [&client](const Call& call) { call.reply_json(to_json(client.meta())); };
  return {
      {Verb::get, "/v1/client/metadata", "node:read", read},
      {Verb::put, "/v1/client/metadata", "node:write", [&client](const Call& call) { apply(client, call); }},
  };
}

std::string node_id_of(const Call& call) {
  if (std::string id = call.text("node_id"); !id.empty()) return id;
  const Result<AboutNode> body = call.body<AboutNode>();
  return body ? body->node_id : "";
}

}  // namespace berth::api
