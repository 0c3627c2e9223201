#include "api/access/authority.hpp"
#include "api/resource_routes.hpp"
#include "server/secrets/identity_claims.hpp"
#include "server/secrets/jwt.hpp"
#include "server/secrets/keyring.hpp"

namespace berth::api {
namespace {

using server::Context;

constexpr std::string_view jwks_path = "/.well-known/jwks.json";

Answer public_keys(const store::State& state) {
  return answer_json(index_of_table<RootKey>(state),
                     [keys = state.table<RootKey>().with_prefix("")](JsonWriter& out) {
                       out.begin_object();
                       out.key("keys");
                       out.begin_array();
                       for (const Ref<RootKey>& key : keys) {
                         if (can_sign(*key)) server::write_public_key(out, *key);
                       }
                       out.end_array();
                       out.end_object();
                     });
}

void read_public_keys(server::Server& server, const Call& call) {
  server.keyring().when_able_to_sign([&context = server.context(), call](const Status& able) {
    if (!able) return call.fail(able.error());
    serve_read(context, call, {store::topic<RootKey>()}, public_keys);
  });
}

void read_discovery(const Context& context, const Call& call) {
  std::string_view issuer = context.settings.identities.issuer;
  if (issuer.empty())
    return call.fail(not_found("OIDC discovery is off, since server.oidc_issuer is not set"));
  JsonWriter out;
  out.begin_object();
  write_json_member(out, "issuer", issuer);
  if (issuer.ends_with('/')) issuer.remove_suffix(1);
  write_json_member(out, "jwks_uri", fmt::format("{}{}", issuer, jwks_path));
  write_json_member(out, "id_token_signing_alg_values_supported", StringList{"RS256"});
  write_json_member(out, "response_types_supported", StringList{"code"});
  write_json_member(out, "subject_types_supported", StringList{"public"});
  out.end_object();
  call.reply_json(out.take());
}

// The claims are judged first, so that the state is not needed again once the signature has been checked.
void read_own_identity(const Context& context, const Call& call) {
  const Error not_genuine{ErrorKind::forbidden,
                          "the request has no workload identity that this cluster has signed"};
  const std::optional<server::TokenParts> token =
      server::split_token(presented_token(call.request().headers));
  const Ref<RootKey> key = token ? context.state().find<RootKey>(token->key_id) : nullptr;
  if (!key || !can_sign(*key)) return call.fail(not_genuine);
  const Status holds =
      server::check_claims(context.state(), context.settings, context.executor.wall_time(), token->claims);
  const auto verify = [crypto = context.crypto, key, token] {
    return crypto->verify(key->private_key.data, token->signed_text, token->signature);
  };
  const auto answer = [=](bool genuine) {
    if (!genuine) return call.fail(not_genuine);
    holds ? call.reply_json(token->claims) : call.fail(holds.error());
  };
  context.store.when_durable([=, &context](const Status& durable) {
    durable ? compute(context.executor, verify, answer) : call.fail(durable.error());
  });
}

// What a node asks for itself never gets as far as the routes.
void refuse_signing(const Call& call) {
  call.fail({ErrorKind::forbidden, "identities are signed only for a node, over its own connection"});
}

}  // namespace

Routes identity_routes(server::Server& server) {
  const Context& context = server.context();
  return {
      for_leader({Verb::get, jwks_path, "", [&server](const Call& call) { read_public_keys(server, call); }}),
      {Verb::get, "/.well-known/openid-configuration", "", with(context, read_discovery)},
      {Verb::get, "/v1/identity/self", "", with(context, read_own_identity)},
      {Verb::put, sign_identities_path, "", refuse_signing},
  };
}

}  // namespace berth::api
