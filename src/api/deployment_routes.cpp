#include "api/allocation_views.hpp"
#include "api/resource_routes.hpp"
#include "server/deployments.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::DeploymentReply;
using server::Edit;
using store::State;
using store::topic;

// Each route reads its own few of these.
struct DeploymentRequest {
  bool all = false;
  std::vector<std::string> groups;
  bool pause = false;
  std::vector<std::string> healthy_allocation_ids;
  std::vector<std::string> unhealthy_allocation_ids;
};
BOOST_DESCRIBE_STRUCT(DeploymentRequest, (),
                      (all, groups, pause, healthy_allocation_ids, unhealthy_allocation_ids))

void list_deployments(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Deployment>()}, [&context, call](const State& state) {
    return answer_list(context.executor, index_of_table<Deployment>(state),
                       select_by_prefix<Deployment>(state, call, "read-job"), whole_objects<Deployment>());
  });
}

void read_deployment(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Deployment>(call.id())}, [call](const State& state) {
    const auto deployment = find_by_id<Deployment>(state, call.id(), "deployment");
    if (!deployment) return refuse(index_of_table<Deployment>(state), deployment.error());
    return answer_object(*deployment);
  });
}

void deployment_allocations(const Context& context, const Call& call) {
  const Ref<Deployment> deployment = context.state().find<Deployment>(call.id());
  const std::string job_key = deployment ? store::owner_key(*deployment) : call.id();
  serve_read(context, call, {topic<Allocation>(job_key)}, [&context, call, job_key](const State& state) {
    std::vector<Ref<Allocation>> allocs = state.allocations_by_job().list(job_key);
    std::erase_if(allocs,
                  [&call](const Ref<Allocation>& alloc) { return alloc->deployment_id != call.id(); });
    return answer_allocation_stubs(context, call, std::move(allocs));
  });
}

Result<DeploymentReply> promote(Edit& edit, const Deployment& deployment, const DeploymentRequest& request) {
  if (!request.all && request.groups.empty()) return invalid("set All, or name the Groups to promote");
  return server::promote_deployment(edit, deployment,
                                    request.all ? std::vector<std::string>() : request.groups);
}

Result<DeploymentReply> pause(Edit& edit, const Deployment& deployment, const DeploymentRequest& request) {
  return server::pause_deployment(edit, deployment, request.pause);
}

Result<DeploymentReply> fail(Edit& edit, const Deployment& deployment, const DeploymentRequest& /*request*/) {
  return server::fail_deployment(edit, deployment, "Deployment marked as failed",
                                 server::reverts_on_failure(deployment));
}

Result<DeploymentReply> judge(Edit& edit, const Deployment& deployment, const DeploymentRequest& request) {
  return server::judge_allocations(edit, deployment, request.healthy_allocation_ids,
                                   request.unhealthy_allocation_ids);
}

using Step = Result<DeploymentReply> (*)(Edit&, const Deployment&, const DeploymentRequest&);

auto take(const Context& context, Step step) {
  return [&context, step](const Call& call) {
    serve_write(context, call, [&call, step](Edit& edit) -> Result<std::string> {
      const auto request = call.body<DeploymentRequest>();
      if (!request) return request.error();
      const auto deployment = find_by_id<Deployment>(edit.state(), call.id(), "deployment");
      if (!deployment) return deployment.error();
      return as_reply(step(edit, **deployment, *request));
    });
  };
}

}  // namespace

Routes deployment_routes(const Context& context) {
  return {
      {Verb::get, "/v1/deployments", "read-job", with(context, list_deployments)},
      {Verb::get, "/v1/deployment/{id}", "read-job", with(context, read_deployment)},
      {Verb::get, "/v1/deployment/allocations/{id}", "read-job", with(context, deployment_allocations)},
      {Verb::put, "/v1/deployment/promote/{id}", "promote-deployment", take(context, promote)},
      {Verb::put, "/v1/deployment/pause/{id}", "pause-deployment", take(context, pause)},
      {Verb::put, "/v1/deployment/fail/{id}", "fail-deployment", take(context, fail)},
      {Verb::put, "/v1/deployment/allocation-health/{id}", "set-alloc-health-deployment",
       take(context, judge)},
  };
}

}  // namespace berth::api
