#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "server/namespaces.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

void list_namespaces(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Namespace>()}, [&context, call](const State& state) {
    const auto by_name = [](const Ref<Namespace>& space) { return space->name; };
    std::vector<Ref<Namespace>> spaces = state.table<Namespace>().with_prefix(call.text("prefix"));
    std::erase_if(spaces,
                  [&](const Ref<Namespace>& space) { return !call.may("namespace:any", space->name); });
    return answer_list(context.executor, index_of_table<Namespace>(state), std::move(spaces),
                       {by_name, write_json<Ref<Namespace>>, write_json<Ref<Namespace>>});
  });
}

void read_namespace(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Namespace>(call.id())}, [call](const State& state) {
    const auto space = find_by_id<Namespace>(state, call.id(), "namespace");
    if (!space) return refuse(index_of_table<Namespace>(state), space.error());
    return answer_object(*space);
  });
}

void apply(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    Result<Namespace> space = call.body<Namespace>();
    if (!space) return space.error();
    if (space->name.empty()) space->name = call.id();
    if (!call.id().empty() && space->name != call.id()) {
      return invalid("the path names namespace {}, but the body {}", quote(call.id()), quote(space->name));
    }
    call.note_object(space->name);
    if (Status applied = server::apply_namespace(edit, std::move(*space)); !applied) return applied.error();
    return "";
  });
}

void remove(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    if (Status deleted = server::delete_namespace(edit, call.id()); !deleted) return deleted.error();
    return "";
  });
}

}  // namespace

Routes namespace_routes(const Context& context) {
  return {
      {Verb::get, "/v1/namespaces", "caller", with(context, list_namespaces)},
      {Verb::get, "/v1/namespace/{id}", "namespace:any", with(context, read_namespace)},
      {Verb::put, "/v1/namespace", "management", with(context, apply)},
      {Verb::put, "/v1/namespace/{id}", "management", with(context, apply)},
      {Verb::remove, "/v1/namespace/{id}", "management", with(context, remove)},
  };
}

}  // namespace berth::api
