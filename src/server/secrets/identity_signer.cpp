#include "server/secrets/identity_signer.hpp"

#include "server/secrets/identity_claims.hpp"
#include "server/secrets/jwt.hpp"

namespace berth::server {
namespace {

constexpr size_t most_identities_per_request = 256;

using IdentityDrafts = std::vector<IdentityDraft>;

Result<IdentityDrafts> draft_all(const Context& context, const std::string& node_id,
                                 const SignIdentitiesRequest& request) {
  const Ref<Allocation> alloc = context.state().find<Allocation>(request.alloc_id);
  const Ref<Node> node = context.state().find<Node>(node_id);
  if (!node || !alloc || alloc->node_id != node_id || has_ended(*alloc)) {
    return make_error(ErrorKind::forbidden, "{} is not a live allocation of this node",
                      quote(request.alloc_id));
  }
  if (request.names.size() > most_identities_per_request) {
    return invalid("one request takes at most {} identities", most_identities_per_request);
  }
  IdentityDrafts drafts;
  for (const std::string& name : request.names) {
    const Issuance issuance{context.settings, context.executor.wall_time(), context.random.uuid()};
    Result<IdentityDraft> draft = draft_identity(issuance, *node, *alloc, request.task, name);
    if (!draft) return draft.error();
    drafts.push_back(*std::move(draft));
  }
  return drafts;
}

Response sign_all(const Crypto& crypto, const RootKey& key, const IdentityDrafts& drafts) {
  SignIdentitiesReply reply;
  for (const IdentityDraft& draft : drafts) {
    Result<std::string> token = sign_token(crypto, key, draft.claims);
    if (!token) return error_response(token.error());
    reply.identities.push_back({draft.identity, *std::move(token)});
  }
  return json_response(to_json(reply));
}

// The gate also keeps a token back until the key that verifies it is durable.
void answer_with_tokens(const Context& context, const Result<IdentityDrafts>& drafts,
                        const std::shared_ptr<Responder>& responder) {
  context.store.when_durable([&context, key = active_key(context.state()), drafts,
                              responder](const Status& durable) {
    if (!durable || !drafts)
      return responder->send(error_response(durable ? drafts.error() : durable.error()));
    compute(
        context.executor, [crypto = context.crypto, key, drafts] { return sign_all(*crypto, *key, *drafts); },
        [responder](Response response) { responder->send(std::move(response)); });
  });
}

}  // namespace

NodeHandler signing_identities(const Context& context, Keyring& keyring, Handler otherwise) {
  return [&context, &keyring, otherwise = std::move(otherwise)](const std::string& node_id, Request request,
                                                                std::shared_ptr<Responder> responder) {
    if (request.relayed || request.method != "PUT" || request.target != sign_identities_path) {
      return otherwise(std::move(request), std::move(responder));
    }
    const auto wanted = from_json<SignIdentitiesRequest>(request.body);
    if (!wanted) return responder->send(error_response(wanted.error()));
    keyring.when_able_to_sign([&context, node_id, wanted, responder](const Status& able) {
      answer_with_tokens(context, able ? draft_all(context, node_id, *wanted) : able.error(), responder);
    });
  };
}

}  // namespace berth::server
