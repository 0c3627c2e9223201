#include "api/allocation_views.hpp"
#include "api/page_seek.hpp"
#include "api/resource_routes.hpp"
#include "server/allocations.hpp"
#include "server/garbage.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

void list_allocations(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Allocation>()}, [&context, call](const State& state) {
    const auto any = [](const Allocation&) { return true; };
    return answer_allocation_stubs(
        context, call, select_for_page<Allocation>(state, state.allocations_by_age(), call, "read-job", any));
  });
}

void read_allocation(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Allocation>(call.id())}, [call](const State& state) {
    const auto alloc = find_by_id<Allocation>(state, call.id(), "alloc");
    if (!alloc) return refuse(index_of_table<Allocation>(state), alloc.error());
    return answer_object(*alloc, write_allocation);
  });
}

void disk(const Context& context, const Call& call) {
  serve_read(context, call, {}, [call](const State& state) {
    const auto alloc = find_by_id<Allocation>(state, call.id(), "alloc");
    if (!alloc) return refuse(index_of_table<Allocation>(state), alloc.error());
    return answer_with(index_of_table<Allocation>(state), server::disk_claim(state, **alloc));
  });
}

void stop_allocation(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const Result<bool> no_shutdown_delay = call.flag("no_shutdown_delay");
    if (!no_shutdown_delay) return no_shutdown_delay.error();
    const auto alloc = find_by_id<Allocation>(edit.state(), call.id(), "alloc");
    if (!alloc) return alloc.error();
    return to_json(server::stop_allocation(edit, **alloc, *no_shutdown_delay));
  });
}

}  // namespace

Routes allocation_routes(const Context& context) {
  return {
      {Verb::get, "/v1/allocations", "read-job", with(context, list_allocations)},
      {Verb::get, "/v1/allocation/{id}", "read-job", with(context, read_allocation)},
      {Verb::get, "/v1/allocation/{id}/disk", "read-job", with(context, disk)},
      {Verb::put, "/v1/allocation/{id}/stop", "alloc-lifecycle", with(context, stop_allocation)},
  };
}

}  // namespace berth::api
