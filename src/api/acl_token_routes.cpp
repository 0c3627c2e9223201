#include "acl/caller.hpp"
#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "server/access/tokens.hpp"

// No error here quotes a path or a body, since a secret is easily put where an accessor belongs.
namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

struct OneTimeExchange {
  std::string one_time_secret_id;
};
BOOST_DESCRIBE_STRUCT(OneTimeExchange, (), (one_time_secret_id))

struct OneTimeToken {
  std::string one_time_secret_id;
  std::string accessor_id;
  Timestamp expires_at;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(OneTimeToken, (),
                      (one_time_secret_id, accessor_id, expires_at, create_index, modify_index))

template <class T>
Result<T> secret_body(const Call& call) {
  Result<T> body = call.body<T>();
  if (!body) return invalid("the body is not JSON of the form that this route takes");
  return body;
}

// Null for any other kind of caller.
Ref<AclToken> own_token(const State& state, const Call& call) {
  const acl::Caller& caller = *call.caller();
  const bool is_token = caller.kind == acl::CallerKind::client || caller.kind == acl::CallerKind::management;
  return is_token ? state.find<AclToken>(caller.id) : nullptr;
}

Result<std::string> token_reply(const Call& call, const Result<Ref<AclToken>>& token) {
  if (token) call.note_object((*token)->accessor_id);
  return as_reply(token);
}

void bootstrap(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const Result<BootstrapRequest> request = secret_body<BootstrapRequest>(call);
    if (!request) return request.error();
    return token_reply(call, server::bootstrap_acls(edit, request->bootstrap_secret));
  });
}

void list_acl_tokens(const Context& context, const Call& call) {
  const Result<bool> only_global = call.flag("global");
  if (!only_global) return call.fail(only_global.error());
  serve_read(context, call, {topic<AclToken>()},
             [&context, call, only_global = *only_global](const State& state) {
               std::vector<AclToken> rows;
               for (const Ref<AclToken>& token : state.table<AclToken>().with_prefix(call.text("prefix"))) {
                 if (token->global || !only_global)
                   rows.emplace_back(server::as_it_stands(state, *token)).secret_id.clear();
               }
               const auto position = [](const AclToken& token) {
                 return fmt::format("{:020}.{}", token.create_index, token.accessor_id);
               };
               return answer_list(context.executor, index_of_table<AclToken>(state), std::move(rows),
                                  {position, write_json<AclToken>, write_json<AclToken>});
             });
}

void read_acl_token(const Context& context, const Call& call) {
  serve_read(context, call, {topic<AclToken>(call.id())}, [call](const State& state) {
    const uint64_t index = index_of_table<AclToken>(state);
    const Ref<AclToken> token = state.find<AclToken>(call.id());
    if (!call.may("management") && (!token || token != own_token(state, call)))
      return refuse(index, acl::denial("this needs a management token, or the token itself"));
    if (!token) return refuse(index, not_found("ACL token not found"));
    call.note_object(token->accessor_id);
    return answer_with(token->modify_index, server::as_it_stands(state, *token));
  });
}

void read_own_token(const Context& context, const Call& call) {
  serve_read(context, call, {topic<AclToken>()}, [call](const State& state) {
    const uint64_t index = index_of_table<AclToken>(state);
    if (const Ref<AclToken> token = own_token(state, call))
      return answer_with(index, server::as_it_stands(state, *token));
    if (call.caller()->kind != acl::CallerKind::anonymous)
      return refuse(index, not_found("ACL token not found: the request bears a workload identity"));
    return answer_with(index, AclToken{.accessor_id = "anonymous",
                                       .name = "Anonymous Token",
                                       .type = "client",
                                       .policies = call.caller()->policies});
  });
}

void apply_acl_token(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    Result<AclToken> token = secret_body<AclToken>(call);
    if (!token) return token.error();
    if (token->accessor_id.empty()) token->accessor_id = call.id();
    if (!call.id().empty() && token->accessor_id != call.id())
      return invalid("the path and the body name different tokens");
    return token_reply(call, server::apply_token(edit, *std::move(token)));
  });
}

void remove_acl_token(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const Ref<AclToken> token = edit.state().find<AclToken>(call.id());
    if (!token) return invalid("cannot find a token with that accessor ID");
    call.note_object(token->accessor_id);
    edit.erase(token);
    return "";
  });
}

void issue_one_time_token(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const Ref<AclToken> own = own_token(edit.state(), call);
    if (!own) return acl::denial("this needs an ACL token");
    const Ref<AclToken> token = server::issue_one_time_secret(edit, *own);
    const OneTimeToken issued{token->one_time_secret, token->accessor_id, token->one_time_expiry,
                              edit.index(), edit.index()};
    return fmt::format(R"({{"Index":{},"OneTimeToken":{}}})", edit.index(), to_json(issued));
  });
}

void exchange_one_time_token(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const Result<OneTimeExchange> request = secret_body<OneTimeExchange>(call);
    if (!request) return request.error();
    const Result<std::string> token =
        token_reply(call, server::redeem_one_time_secret(edit, request->one_time_secret_id));
    if (!token) return token.error();
    return fmt::format(R"({{"Index":{},"Token":{}}})", edit.index(), *token);
  });
}

void describe_caller(const Context& context, const Call& call) {
  serve_read(context, call, {},
             [&context, call](const State&) { return answer_with(context.store.index(), *call.caller()); });
}

void refuse_sign_in(const Call& call) {
  call.responder()->send(
      {501,
       {{"Content-Type", "text/plain; charset=utf-8"}},
       "Berth has no auth methods, binding rules or sign-in; use tokens from `acl token create`"});
}

}  // namespace

Routes acl_token_routes(const Context& context) {
  Routes routes = {
      {Verb::put, "/v1/acl/bootstrap", "", with(context, bootstrap)},
      {Verb::get, "/v1/acl/tokens", "management", with(context, list_acl_tokens)},
      {Verb::put, "/v1/acl/token", "management", with(context, apply_acl_token)},
      {Verb::get, "/v1/acl/token/self", "caller", with(context, read_own_token)},
      {Verb::get, "/v1/acl/token/{id}", "caller", with(context, read_acl_token)},
      {Verb::put, "/v1/acl/token/{id}", "management", with(context, apply_acl_token)},
      {Verb::remove, "/v1/acl/token/{id}", "management", with(context, remove_acl_token)},
      {Verb::put, "/v1/acl/token/onetime", "caller", with(context, issue_one_time_token)},
      {Verb::put, "/v1/acl/token/onetime/exchange", "", with(context, exchange_one_time_token)},
      {Verb::get, acl::caller_path, "caller", with(context, describe_caller)},
  };
  for (const std::string_view pattern :
       {"/v1/acl/auth-methods", "/v1/acl/auth-method", "/v1/acl/auth-method/{id}", "/v1/acl/binding-rules",
        "/v1/acl/binding-rule", "/v1/acl/binding-rule/{id}", "/v1/acl/login", "/v1/acl/oidc/{id}"}) {
    for (const Verb verb : {Verb::get, Verb::put, Verb::remove}) {
      routes.push_back({verb, pattern, "", refuse_sign_in});
    }
  }
  return only_with_acls(context, std::move(routes));
}

Routes only_with_acls(const Context& context, Routes routes) {
  for (Route& route : routes) {
    route.handle = [&context, handle = std::move(route.handle)](const Call& call) {
      if (context.settings.acl.enabled && call.caller() != nullptr) return handle(call);
      call.fail(invalid("ACL support disabled; acl.enabled in the servers' configuration turns it on"));
    };
  }
  return routes;
}

}  // namespace berth::api
