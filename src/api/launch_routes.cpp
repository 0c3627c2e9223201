#include "api/launch_routes.hpp"

#include "api/resource_routes.hpp"
#include "server/launches/children.hpp"
#include "server/scheduler_config.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::Edit;

void dispatch_with(const Context& context, const Call& call, DispatchRequest request) {
  serve_write(context, call, [&](Edit& edit) -> Result<std::string> {
    if (Status open = server::accepts_jobs(edit.state()); !open) return open.error();
    const Ref<Job> job = edit.state().find<Job>(job_key_of(call));
    if (!job) return job_not_found(call);
    return as_reply(server::dispatch_job(edit, *job, std::move(request), call.text("idempotency_token")));
  });
}

void dispatch(const Context& context, const Call& call) {
  Result<DispatchRequest> request = call.body<DispatchRequest>();
  if (!request) return call.fail(request.error());
  if (!request->job_id.empty() && request->job_id != call.id()) {
    return call.fail(
        invalid("the path names job {}, but the body {}", quote(call.id()), quote(request->job_id)));
  }
  dispatch_with(context, call, *std::move(request));
}

void dispatch_body(const Context& context, const Call& call) {
  dispatch_with(context, call, {.payload = {call.request().body}});
}

void force(const Context& context, const Call& call) {
  serve_write(context, call, [&](Edit& edit) -> Result<std::string> {
    const Ref<Job> job = edit.state().find<Job>(job_key_of(call));
    if (!job) return job_not_found(call);
    return as_reply(server::force_launch(edit, *job));
  });
}

// Null for a job that waits for none.
void read_wait(const Context& context, const Call& call) {
  const std::string key = job_key_of(call);
  serve_read(context, call, {store::topic<DependencyWait>(key)}, [call, key](const store::State& state) {
    const uint64_t index = index_of_table<DependencyWait>(state);
    if (!state.find<Job>(key)) return refuse(index, job_not_found(call));
    return answer_with(index, state.find<DependencyWait>(key));
  });
}

}  // namespace

Routes launch_routes(const Context& context) {
  return {
      {Verb::put, "/v1/job/{id}/dispatch", "dispatch-job", with(context, dispatch)},
      {Verb::put, "/v1/job/{id}/dispatch/payload", "dispatch-job", with(context, dispatch_body)},
      {Verb::put, "/v1/job/{id}/periodic/force", "force-periodic-job|dispatch-job", with(context, force)},
      {Verb::get, "/v1/job/{id}/dependency-wait", "read-job", with(context, read_wait)},
  };
}

}  // namespace berth::api
