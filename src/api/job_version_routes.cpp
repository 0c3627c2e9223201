#include <optional>
#include <utility>
#include <vector>

#include "api/resource_routes.hpp"
#include "model/job_diff.hpp"
#include "server/jobs.hpp"
#include "server/version_tags.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::Edit;
using store::JobVersion;
using store::State;

// The version that ?diff_tag or ?diff_version names, or null for each version's predecessor.
Result<Ref<Job>> baseline_of(const Context& context, const Call& call, const Job& job) {
  const std::string tag = call.text("diff_tag");
  if (tag.empty() && call.text("diff_version").empty()) return Ref<Job>();
  const Result<int64_t> number = call.integer("diff_version");
  if (!number) return number.error();
  if (*number < 0) return invalid("the parameter diff_version cannot be negative");
  const Result<Ref<JobVersion>> version =
      tag.empty() ? server::find_version(context.state(), job, *number, context.settings)
                  : server::find_tagged(context.state(), job, tag);
  if (!version) return version.error();
  return (*version)->job;
}

// `versions` start with the newest.
List<JobDiff> diffs_of(const std::vector<Ref<Job>>& versions, const Ref<Job>& baseline) {
  List<JobDiff> diffs;
  for (size_t at = 0; at + (baseline ? 0 : 1) < versions.size(); ++at) {
    diffs.push_back(diff_jobs(baseline ? baseline.get() : versions[at + 1].get(), *versions[at]));
  }
  return diffs;
}

Answer read_versions(const Context& context, const Call& call, const State& state, bool with_diffs) {
  const Ref<Job> job = state.find<Job>(job_key_of(call));
  if (!job) return refuse(index_of_table<Job>(state), job_not_found(call));
  const Result<Ref<Job>> baseline = baseline_of(context, call, *job);
  if (!baseline) return refuse(*job->modify_index, baseline.error());
  std::vector<Ref<Job>> versions;
  for (const Ref<JobVersion>& version : server::history_of(state, *job, context.settings)) {
    versions.push_back(versions.empty() ? job : version->job);
  }
  return answer_json(*job->modify_index, [versions, with_diffs, baseline = *baseline](JsonWriter& out) {
    out.begin_object();
    write_json_member(out, "Versions", versions);
    write_json_member(out, "Diffs", with_diffs ? diffs_of(versions, baseline) : List<JobDiff>());
    out.end_object();
  });
}

void versions(const Context& context, const Call& call) {
  const Result<bool> diffs = call.flag("diffs");
  if (!diffs) return call.fail(diffs.error());
  serve_read(context, call, {store::topic<Job>(job_key_of(call))},
             [&context, call, diffs = *diffs](const State& state) {
               return read_versions(context, call, state, diffs);
             });
}

struct TagRequest {
  std::optional<uint64_t> version;
  std::string description;
};
BOOST_DESCRIBE_STRUCT(TagRequest, (), (version, description))

struct TagPath {
  Ref<Job> job;
  std::string name;
};

// A pattern has one placeholder, so here {id} stands for JOB/versions/NAME.
Result<TagPath> tag_path_of(const State& state, const Call& call) {
  constexpr std::string_view separator = "/versions/";
  const size_t at = call.id().rfind(separator);
  if (at == std::string::npos) return not_found("a tag's path is /v1/job/JOB/versions/NAME/tag");
  const std::string id = call.id().substr(0, at);
  Ref<Job> job = state.find<Job>(store::job_key(namespace_of(call), id));
  if (!job) return not_found("job not found: {} in namespace {}", quote(id), quote(namespace_of(call)));
  return TagPath{std::move(job), call.id().substr(at + separator.size())};
}

void tag(const Context& context, const Call& call) {
  serve_write(context, call, [&call](Edit& edit) -> Result<std::string> {
    const Result<TagRequest> request = call.body<TagRequest>();
    if (!request) return request.error();
    const Result<TagPath> path = tag_path_of(edit.state(), call);
    if (!path) return path.error();
    return as_reply(server::tag_version(edit, *path->job, request->version.value_or(*path->job->version),
                                        {.name = path->name, .description = request->description}));
  });
}

void untag(const Context& context, const Call& call) {
  serve_write(context, call, [&call](Edit& edit) -> Result<std::string> {
    const Result<TagPath> path = tag_path_of(edit.state(), call);
    if (!path) return path.error();
    if (Status unset = server::untag_version(edit, *path->job, path->name); !unset) return unset.error();
    return to_json(JobWriteReply{.index = edit.index()});
  });
}

}  // namespace

Routes job_version_routes(const Context& context) {
  return {
      {Verb::get, "/v1/job/{id}/versions", "read-job", with(context, versions)},
      {Verb::put, "/v1/job/{id}/tag", "tag-job-version", with(context, tag)},
      {Verb::remove, "/v1/job/{id}/tag", "tag-job-version", with(context, untag)},
  };
}

}  // namespace berth::api
