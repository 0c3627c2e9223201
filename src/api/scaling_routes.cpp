#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "model/scaling_policies.hpp"
#include "server/scaling.hpp"
#include "server/scheduler_config.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

void scale(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    if (Status open = server::accepts_jobs(edit.state()); !open) return open.error();
    const Result<ScalingRequest> request = call.body<ScalingRequest>();
    if (!request) return request.error();
    const Ref<Job> job = edit.state().find<Job>(job_key_of(call));
    if (!job) return job_not_found(call);
    return as_reply(server::scale_job(edit, *job, *request));
  });
}

void status(const Context& context, const Call& call) {
  const std::string key = job_key_of(call);
  serve_read(context, call, {topic<Job>(key), topic<Allocation>(key), topic<ScalingHistory>(key)},
             [call, key](const State& state) {
               const Ref<Job> job = state.find<Job>(key);
               if (!job) return refuse(index_of_table<Job>(state), job_not_found(call));
               const uint64_t index = std::max({*job->modify_index, index_of_table<Allocation>(state),
                                                index_of_table<ScalingHistory>(state)});
               return answer_with(index, server::scale_status(state, *job));
             });
}

std::vector<ScalingPolicy> select_policies(const State& state, const Call& call) {
  const std::string namespace_ = namespace_of(call);
  const std::string job_id = call.text("job");
  const std::string keys = namespace_ == all_namespaces ? "" : store::job_key(namespace_, job_id);
  std::vector<ScalingPolicy> policies;
  for (const Ref<Job>& job : state.table<Job>().with_prefix(keys)) {
    if (!call.may("list-scaling-policies|read-job", *job->namespace_)) continue;
    if (job_id.empty() || job->id == job_id)
      std::ranges::move(scaling_policies_of(*job), std::back_inserter(policies));
  }
  // As a type, "vertical" stands for "vertical_cpu" and "vertical_mem".
  std::erase_if(policies, [&](const ScalingPolicy& policy) {
    return !policy.id.starts_with(call.text("prefix")) || !policy.type.starts_with(call.text("type"));
  });
  return policies;
}

void list_policies(const Context& context, const Call& call) {
  const RowForm<ScalingPolicy> form{
      .position = [](const ScalingPolicy& policy) { return policy.id; },
      .write = [](JsonWriter& out,
                  const ScalingPolicy& policy) { write_json(out, project<ScalingPolicyStub>(policy)); },
      .write_for_filter = write_json<ScalingPolicy>};
  serve_read(context, call, {topic<Job>()}, [&context, call, form](const State& state) {
    return answer_list(context.executor, index_of_table<Job>(state), select_policies(state, call), form);
  });
}

void read_policy(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Job>()}, [call](const State& state) {
    for (const auto& [key, job] : state.table<Job>().rows()) {
      for (const ScalingPolicy& policy : scaling_policies_of(*job)) {
        if (policy.id == call.id()) return answer_with(policy.modify_index, policy);
      }
    }
    return refuse(index_of_table<Job>(state), not_found("scaling policy not found: {}", quote(call.id())));
  });
}

}  // namespace

Routes scaling_routes(const Context& context) {
  return {
      {Verb::put, "/v1/job/{id}/scale", "scale-job|submit-job", with(context, scale)},
      {Verb::get, "/v1/job/{id}/scale", "read-job-scaling|read-job", with(context, status)},
      {Verb::get, "/v1/scaling/policies", "list-scaling-policies|read-job", with(context, list_policies)},
      {Verb::get, "/v1/scaling/policy/{id}", "read-scaling-policy|read-job", with(context, read_policy)},
  };
}

}  // namespace berth::api
