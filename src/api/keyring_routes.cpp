#include <algorithm>

#include "api/resource_routes.hpp"
#include "server/secrets/root_keys.hpp"

namespace berth::api {
namespace {

using server::Context;

void list_root_keys(const Context& context, const Call& call) {
  // The first key is made when it is first asked for.
  server::Edit edit(context);
  server::ensure_active_key(edit);
  edit.commit();
  serve_read(context, call, {store::topic<RootKey>()}, [](const store::State& state) {
    std::vector<Ref<RootKey>> keys = state.table<RootKey>().with_prefix("");
    std::ranges::sort(keys, {}, &RootKey::create_index);
    return answer_with(index_of_table<RootKey>(state), std::move(keys));
  });
}

Result<server::Rotation> rotation_of(const Call& call) {
  if (const std::string algorithm = call.text("algo");
      !algorithm.empty() && algorithm != root_key_algorithm) {
    return invalid("the only algorithm is {}, not {}", root_key_algorithm, quote(algorithm));
  }
  const Result<bool> full = call.flag("full");
  if (!full) return full.error();
  const Result<int64_t> publish_time = call.integer("publish_time");
  if (!publish_time) return publish_time.error();
  if (*publish_time < 0) return invalid("the parameter publish_time cannot be negative");
  return server::Rotation{*full, Timestamp(Duration(*publish_time))};
}

void rotate_root_key(const Context& context, const Call& call) {
  const Result<server::Rotation> rotation = rotation_of(call);
  if (!rotation) return call.fail(rotation.error());
  serve_write(context, call, [&](server::Edit& edit) -> Result<std::string> {
    const Result<Ref<RootKey>> key = server::rotate_key(edit, *rotation);
    if (!key) return key.error();
    return to_json(RotationReply{*key, edit.index()});
  });
}

void remove_root_key(const Context& context, const Call& call) {
  const Result<bool> force = call.flag("force");
  if (!force) return call.fail(force.error());
  serve_write(context, call, [&](server::Edit& edit) -> Result<std::string> {
    if (Status removed = server::remove_key(edit, call.id(), *force); !removed) return removed.error();
    return fmt::format(R"({{"Index":{}}})", edit.index());
  });
}

}  // namespace

Routes keyring_routes(server::Server& server) {
  const Context& context = server.context();
  return {
      {Verb::get, "/v1/operator/keyring/keys", "operator:keyring-read", with(context, list_root_keys)},
      {Verb::put, "/v1/operator/keyring/rotate", "operator:keyring-rotate", with(context, rotate_root_key)},
      {Verb::remove, "/v1/operator/keyring/key/{id}", "operator:keyring-delete",
       with(context, remove_root_key)},
  };
}

}  // namespace berth::api
