#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "server/node_pools.hpp"

// A pool's nodes and jobs are listed by the routes that list all nodes and all jobs.
namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

void list_pools(const Context& context, const Call& call) {
  serve_read(context, call, {topic<NodePool>()}, [&context, call](const State& state) {
    const auto by_name = [](const Ref<NodePool>& pool) { return pool->name; };
    std::vector<Ref<NodePool>> pools = state.table<NodePool>().with_prefix(call.text("prefix"));
    std::erase_if(pools,
                  [&](const Ref<NodePool>& pool) { return !call.may("node_pool:read", "", pool->name); });
    return answer_list(context.executor, index_of_table<NodePool>(state), std::move(pools),
                       {by_name, write_json<Ref<NodePool>>, write_json<Ref<NodePool>>});
  });
}

void read_pool(const Context& context, const Call& call) {
  serve_read(context, call, {topic<NodePool>(call.id())}, [call](const State& state) {
    const auto pool = find_by_id<NodePool>(state, call.id(), "node pool");
    if (!pool) return refuse(index_of_table<NodePool>(state), pool.error());
    return answer_object(*pool);
  });
}

void apply_pool(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    Result<NodePool> pool = call.body<NodePool>();
    if (!pool) return pool.error();
    if (pool->name.empty()) pool->name = call.id();
    if (!call.id().empty() && pool->name != call.id()) {
      return invalid("the path names node pool {}, but the body {}", quote(call.id()), quote(pool->name));
    }
    call.note_object(pool->name);
    if (Status applied = server::apply_node_pool(edit, *std::move(pool)); !applied) return applied.error();
    return "";
  });
}

void remove_pool(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    if (Status deleted = server::delete_node_pool(edit, call.id()); !deleted) return deleted.error();
    return "";
  });
}

}  // namespace

Routes node_pool_routes(const Context& context) {
  return {
      {Verb::get, "/v1/node/pools", "caller", with(context, list_pools)},
      {Verb::put, "/v1/node/pools", "node_pool:write", with(context, apply_pool)},
      {Verb::get, "/v1/node/pool/{id}", "node_pool:read", with(context, read_pool)},
      {Verb::put, "/v1/node/pool/{id}", "node_pool:write", with(context, apply_pool)},
      {Verb::remove, "/v1/node/pool/{id}", "node_pool:delete", with(context, remove_pool)},
  };
}

}  // namespace berth::api
