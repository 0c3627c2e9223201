#include "server/version_tags.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "server/jobs.hpp"

namespace berth::server {
namespace {

using store::JobVersion;

constexpr size_t max_name_bytes = 128;
constexpr size_t max_description_bytes = 1024;

// The job is stored again for an older version too, so that a query that waits on its versions returns.
void set_tag(Edit& edit, const Job& job, const JobVersion& version, const std::optional<JobVersionTag>& tag) {
  Job changed = *version.job;
  changed.version_tag = tag;
  Job current = job;
  if (changed.version == job.version) current.version_tag = tag;
  edit.put(std::move(current));
  edit.put(JobVersion{share(std::move(changed)), version.submission});
  prune_versions(edit, store::job_key(job));
}

}  // namespace

Result<JobVersionTag> tag_version(Edit& edit, const Job& job, uint64_t number, JobVersionTag tag) {
  if (tag.name.empty() || tag.name.size() > max_name_bytes)
    return invalid("a tag's name must have 1 to {} bytes", max_name_bytes);
  if (parse_integer(tag.name))
    return invalid("the tag {} would be taken for a version's number", quote(tag.name));
  if (tag.description.size() > max_description_bytes)
    return invalid("a tag's description is limited to {} bytes", max_description_bytes);
  const auto version = find_version(edit.state(), job, number, edit.settings());
  if (!version) return version.error();
  if (const auto bearer = find_tagged(edit.state(), job, tag.name); bearer && *bearer != *version) {
    return make_error(ErrorKind::conflict, "the tag {} already exists, on version {}; unset it first",
                      quote(tag.name), *(*bearer)->job->version);
  }
  tag.tagged_time = edit.now().time_since_epoch().count();
  set_tag(edit, job, **version, tag);
  return tag;
}

Status untag_version(Edit& edit, const Job& job, const std::string& name) {
  const auto version = find_tagged(edit.state(), job, name);
  if (!version) return version.error();
  set_tag(edit, job, **version, std::nullopt);
  return {};
}

Result<Ref<JobVersion>> find_tagged(const store::State& state, const Job& job, const std::string& name) {
  for (const Ref<JobVersion>& version : state.versions_of(job)) {
    if (version->job->version_tag && version->job->version_tag->name == name) return version;
  }
  return not_found("tag {} not found on any version of job {}", quote(name), quote(*job.id));
}

bool has_tagged_version(const store::State& state, const Job& job) {
  return std::ranges::any_of(state.versions_of(job), [](const Ref<JobVersion>& version) {
    return version->job->version_tag.has_value();
  });
}

}  // namespace berth::server
