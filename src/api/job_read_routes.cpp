#include <algorithm>

#include "api/allocation_views.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "server/jobs.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::JobVersion;
using store::State;
using store::topic;

struct JobRow {
  Ref<Job> job;
  Ref<JobSummary> summary;
};

JobStub stub_of(const JobRow& row, bool with_meta) {
  auto stub = project<JobStub>(*row.job);
  stub.periodic = row.job->periodic.has_value();
  stub.parameterized_job = row.job->parameterized_job && !row.job->dispatched;
  stub.job_summary = row.summary;
  if (!with_meta) stub.meta = {};
  return stub;
}

std::vector<JobRow> select_jobs(const State& state, const std::string& namespace_,
                                const std::string& prefix) {
  std::vector<JobRow> rows;
  const std::string keys = namespace_ == all_namespaces ? "" : store::job_key(namespace_, prefix);
  for (Ref<Job>& job : state.table<Job>().with_prefix(keys)) {
    if (!job->id->starts_with(prefix)) continue;
    Ref<JobSummary> summary = state.find<JobSummary>(store::job_key(*job));
    rows.push_back({std::move(job), std::move(summary)});
  }
  return rows;
}

void list_jobs(const Context& context, const Call& call) {
  const Result<bool> meta = call.flag("meta");
  if (!meta) return call.fail(meta.error());
  const RowForm<JobRow> form{
      .position = [](const JobRow& row) { return *row.job->namespace_ + "." + *row.job->id; },
      .write = [meta = *meta](JsonWriter& out, const JobRow& row) { write_json(out, stub_of(row, meta)); },
      .write_for_filter =
          [](JsonWriter& out, const JobRow& row) {
            out.begin_object();
            write_json_fields(out, *row.job);
            write_json_member(out, "JobSummary", row.summary);
            out.end_object();
          }};
  serve_read(context, call, {topic<Job>(), topic<JobSummary>()}, [&context, call, form](const State& state) {
    const uint64_t index = std::max(index_of_table<Job>(state), index_of_table<JobSummary>(state));
    std::vector<JobRow> rows = select_jobs(state, namespace_of(call), call.text("prefix"));
    std::erase_if(rows, [&](const JobRow& row) {
      return !is_in_pool_of(call, *row.job->node_pool) ||
             !call.may("list-jobs|read-job", *row.job->namespace_);
    });
    return answer_list(context.executor, index, std::move(rows), form);
  });
}

// For the answers that change only when the job itself does.
void read_job(const Context& context, const Call& call,
              std::function<Answer(const State&, const Ref<Job>&)> read) {
  serve_read(context, call, {topic<Job>(job_key_of(call))},
             [call, read = std::move(read)](const State& state) {
               const Ref<Job> job = state.find<Job>(job_key_of(call));
               return job ? read(state, job) : refuse(index_of_table<Job>(state), job_not_found(call));
             });
}

void read_whole_job(const Context& context, const Call& call) {
  read_job(context, call, [](const State&, const Ref<Job>& job) { return answer_object(job); });
}

void write_submission(JsonWriter& out, const JobVersion& version) {
  out.begin_object();
  write_json_fields(out, *version.submission);
  write_json_member(out, "JobID", version.job->id);
  write_json_member(out, "Namespace", version.job->namespace_);
  write_json_member(out, "Version", version.job->version);
  write_json_member(out, "JobModifyIndex", version.job->job_modify_index);
  out.end_object();
}

void submission(const Context& context, const Call& call) {
  const Result<int64_t> number = call.integer("version", -1);
  if (!number) return call.fail(number.error());
  if (*number < 0) return call.fail(invalid("the parameter version is needed"));
  read_job(context, call, [&context, number = *number](const State& state, const Ref<Job>& job) {
    const auto version = server::find_version(state, *job, number, context.settings);
    if (!version) return refuse(*job->modify_index, version.error());
    if (!(*version)->submission)
      return refuse(*job->modify_index, not_found("job source not found for that version"));
    return answer_json(*job->modify_index,
                       [version = *version](JsonWriter& out) { write_submission(out, *version); });
  });
}

void summary(const Context& context, const Call& call) {
  serve_read(context, call, {topic<JobSummary>(job_key_of(call))}, [call](const State& state) {
    const Ref<JobSummary> found = state.find<JobSummary>(job_key_of(call));
    if (!found) return refuse(index_of_table<JobSummary>(state), job_not_found(call));
    return answer_object(found);
  });
}

// The test for whether something belongs to a purged job of the same ID, which only ?all shows.
auto is_of_namesake(const State& state, const Call& call, bool all) {
  return [all, job = state.find<Job>(job_key_of(call))](uint64_t job_create_index) {
    return !all && job && job->create_index != job_create_index;
  };
}

void job_allocations(const Context& context, const Call& call) {
  const Result<bool> all = call.flag("all");
  if (!all) return call.fail(all.error());
  serve_read(context, call, {topic<Allocation>(job_key_of(call))},
             [&context, call, all = *all](const State& state) {
               std::vector<Ref<Allocation>> allocs = state.allocations_by_job().list(job_key_of(call));
               const auto hidden = is_of_namesake(state, call, all);
               std::erase_if(allocs,
                             [&](const Ref<Allocation>& alloc) { return hidden(*alloc->job->create_index); });
               return answer_allocation_stubs(context, call, std::move(allocs));
             });
}

void evaluations(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Evaluation>(job_key_of(call))}, [&context, call](const State& state) {
    return answer_list(context.executor, index_of_table<Evaluation>(state),
                       state.evaluations_by_job().list(job_key_of(call)), whole_objects<Evaluation>());
  });
}

void deployments(const Context& context, const Call& call) {
  const Result<bool> all = call.flag("all");
  if (!all) return call.fail(all.error());
  serve_read(
      context, call, {topic<Deployment>(job_key_of(call))}, [&context, call, all = *all](const State& state) {
        std::vector<Ref<Deployment>> found = state.deployments_by_job().list(job_key_of(call));
        const auto hidden = is_of_namesake(state, call, all);
        std::erase_if(
            found, [&](const Ref<Deployment>& deployment) { return hidden(deployment->job_create_index); });
        return answer_list(context.executor, index_of_table<Deployment>(state), std::move(found),
                           whole_objects<Deployment>());
      });
}

void latest_deployment(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Deployment>(job_key_of(call))}, [call](const State& state) {
    const Ref<Job> job = state.find<Job>(job_key_of(call));
    return answer_with(index_of_table<Deployment>(state), job ? state.latest_deployment(*job) : nullptr);
  });
}

}  // namespace

Routes job_read_routes(const Context& context) {
  return {
      {Verb::get, "/v1/jobs", "list-jobs", with(context, list_jobs)},
      {Verb::get, "/v1/node/pool/{id}/jobs", "node_pool:read", with(context, list_jobs)},
      {Verb::get, "/v1/job/{id}", "read-job", with(context, read_whole_job)},
      {Verb::get, "/v1/job/{id}/submission", "read-job", with(context, submission)},
      {Verb::get, "/v1/job/{id}/summary", "read-job", with(context, summary)},
      {Verb::get, "/v1/job/{id}/allocations", "read-job", with(context, job_allocations)},
      {Verb::get, "/v1/job/{id}/evaluations", "read-job", with(context, evaluations)},
      {Verb::get, "/v1/job/{id}/deployments", "read-job", with(context, deployments)},
      {Verb::get, "/v1/job/{id}/deployment", "read-job", with(context, latest_deployment)},
  };
}

}  // namespace berth::api
