#include "api/resource_routes.hpp"

namespace berth::api {
namespace {

std::string describe_actions(const Job& job) {
  JsonWriter out(JsonStyle::api);
  out.begin_array();
  for (const TaskGroup& group : job.task_groups) {
    for (const Task& task : group.tasks) {
      for (const TaskAction& action : task.actions) {
        out.begin_object();
        write_json_fields(out, action);
        write_json_member(out, "TaskName", task.name);
        write_json_member(out, "TaskGroupName", group.name);
        out.end_object();
      }
    }
  }
  out.end_array();
  return out.take();
}

void list(const server::Context& context, const Call& call) {
  serve_read(context, call, {store::topic<Job>(job_key_of(call))}, [call](const store::State& state) {
    const Ref<Job> job = state.find<Job>(job_key_of(call));
    if (!job) return refuse(index_of_table<Job>(state), job_not_found(call));
    return answer_with(job->modify_index.value_or(0), RawJson{describe_actions(*job)});
  });
}

Result<Ref<Allocation>> target_of(const store::State& state, const Call& call) {
  if (call.text("action").empty()) return invalid("the parameter action is needed");
  const std::string id = action_allocation_of(call);
  if (id.empty()) return invalid("the parameter allocID is needed");
  Result<Ref<Allocation>> alloc = find_by_id<Allocation>(state, id, "alloc");
  if (alloc && store::job_key((*alloc)->namespace_, (*alloc)->job_id) != job_key_of(call)) {
    return invalid("allocation {} does not belong to job {} in namespace {}", short_id(id), quote(call.id()),
                   quote(namespace_of(call)));
  }
  return alloc;
}

// The node looks the action up, in the version of the job that the allocation runs.
void run(server::Server& server, const Call& call) {
  const server::Context& context = server.context();
  context.store.when_durable(
      [&server, call, alloc = target_of(context.state(), call)](const Status& durable) {
        if (!durable) return call.fail(durable.error());
        if (!alloc) return call.fail(alloc.error());
        Request request = call.request();
        request.target = fmt::format("/v1/client/allocation/{}/exec{}", (*alloc)->id,
                                     request.target.substr(request.target.find('?')));
        server.forward((*alloc)->node_id, std::move(request), call.responder());
      });
}

}  // namespace

Routes action_routes(server::Server& server) {
  return {
      {Verb::get, "/v1/job/{id}/actions", "read-job", with(server.context(), list)},
      {Verb::get, "/v1/job/{id}/action", "read-job alloc-exec",
       [&server](const Call& call) { run(server, call); }},
  };
}

}  // namespace berth::api
