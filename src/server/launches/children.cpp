#include "server/launches/children.hpp"

#include "model/schedule.hpp"
#include "server/evaluations.hpp"
#include "server/jobs.hpp"
#include "server/namespaces.hpp"

namespace berth::server {
namespace {

// Two launches in one second would have one name, and the second would replace the first.
std::string unused_id(const store::State& state, const Job& parent, const std::string& name) {
  const std::string plain = fmt::format("{}/{}", *parent.id, name);
  std::string id = plain;
  for (int number = 2; state.find<Job>(store::job_key(*parent.namespace_, id)); ++number) {
    id = fmt::format("{}-{}", plain, number);
  }
  return id;
}

// `child` is a copy of its parent, changed as its kind of launch asks.
Result<DispatchReply> launch(Edit& edit, Job child, const std::string& name, Trigger trigger) {
  if (const Status allowed = namespace_admits(edit.state(), child); !allowed) return allowed.error();
  std::string id = unused_id(edit.state(), child, name);
  child.parent_id = child.id;
  child.id = child.name = id;
  const Ref<Job> stored = add_version(edit, std::move(child), nullptr);
  DispatchReply reply{
      .dispatched_job_id = std::move(id), .job_create_index = edit.index(), .index = edit.index()};
  if (is_template(*stored)) return reply;
  reply.eval_id = edit.put(draft_evaluation(edit, *stored, trigger))->id;
  reply.eval_create_index = edit.index();
  return reply;
}

Status check_dispatchable(const Job& job) {
  if (!job.parameterized_job) return invalid("job {} is not parameterized", quote(*job.id));
  if (job.dispatched) {
    return invalid("job {} was itself dispatched; dispatch its parent {}", quote(*job.id),
                   quote(job.parent_id.value_or("")));
  }
  if (is_stopped(job)) return invalid("job {} is stopped; run it again to dispatch it", quote(*job.id));
  return {};
}

}  // namespace

Result<DispatchReply> dispatch_job(Edit& edit, const Job& parent, DispatchRequest request,
                                   const std::string& idempotency_token) {
  Status valid = check_dispatchable(parent);
  if (valid) valid = check_dispatch(*parent.parameterized_job, request);
  if (!valid) return valid.error();
  const int top_priority = edit.settings().job_max_priority;
  if (request.priority < 0 || request.priority > top_priority) {
    return invalid("the priority must be from 1 to {}, not {}", top_priority, request.priority);
  }
  if (idempotency_token.size() > max_idempotency_token_bytes) {
    return invalid("the idempotency token is longer than the limit of {} bytes", max_idempotency_token_bytes);
  }
  const std::string earlier =
      edit.state().launches().dispatched_with(store::job_key(parent), idempotency_token);
  if (!earlier.empty()) {
    const Ref<Job> child = edit.state().find<Job>(store::job_key(*parent.namespace_, earlier));
    return DispatchReply{.dispatched_job_id = earlier,
                         .job_create_index = *child->create_index,
                         .index = *child->modify_index};
  }

  Job child = parent;
  child.dispatched = true;
  child.dispatch_idempotency_token = idempotency_token;
  child.payload = std::move(request.payload);
  if (request.priority != 0) child.priority = request.priority;
  for (auto& [key, value] : request.meta) {
    child.meta[key] = std::move(value);
  }
  const std::string prefix = request.id_prefix_template.empty() ? "" : request.id_prefix_template + "-";
  const std::string name =
      fmt::format("dispatch-{}{}-{}", prefix, unix_seconds(edit.now()), short_id(edit.new_id()));
  return launch(edit, std::move(child), name, Trigger::job_register);
}

Result<DispatchReply> launch_periodic_child(Edit& edit, const Job& parent, Timestamp time) {
  Job child = parent;
  child.periodic.reset();
  return launch(edit, std::move(child), fmt::format("periodic-{}", unix_seconds(time)),
                Trigger::periodic_job);
}

Result<DispatchReply> force_launch(Edit& edit, const Job& parent) {
  if (launches_by_the_clock(parent)) return launch_periodic_child(edit, parent, edit.now());
  std::string_view why = "is parameterized; force one of the jobs that were dispatched from it";
  if (!parent.periodic) {
    why = "is not periodic";
  } else if (is_stopped(parent)) {
    why = "is stopped";
  } else if (parent.periodic->enabled == false) {
    why = "has enabled = false in its periodic block";
  }
  return invalid("job {} {}", quote(*parent.id), why);
}

Status keep_lineage(const Ref<Job>& existing, Job& submitted) {
  const auto cannot_become = [&](bool has, std::string_view block) {
    return invalid("job {} cannot {} a {} block; purge it first, or use another ID", quote(*submitted.id),
                   has ? "gain" : "lose", block);
  };
  if (submitted.dispatched != (existing && existing->dispatched)) {
    return submitted.dispatched ? invalid("Dispatched is set by a dispatch alone, and cannot be submitted")
                                : invalid("job {} was dispatched and cannot be replaced; update its parent",
                                          quote(*submitted.id));
  }
  submitted.parent_id = existing ? existing->parent_id : "";
  if (!existing) return {};
  if (existing->dispatched) submitted.dispatch_idempotency_token = existing->dispatch_idempotency_token;
  if (submitted.periodic.has_value() != existing->periodic.has_value()) {
    return cannot_become(submitted.periodic.has_value(), "periodic");
  }
  if (submitted.parameterized_job.has_value() != existing->parameterized_job.has_value()) {
    return cannot_become(submitted.parameterized_job.has_value(), "parameterized");
  }
  return {};
}

bool stays_dead(const Job& job) {
  return is_stopped(job) || kind_of(job) == JobKind::batch || is_child(job);
}

}  // namespace berth::server
