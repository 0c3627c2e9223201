#include "client/artifact_hook.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "client/artifacts.hpp"
#include "client/task_events.hpp"
#include "client/task_variables.hpp"
#include "model/artifact_source.hpp"

namespace berth::client {
namespace {

// Only the reference is quoted, since the text around it may be a secret.
Result<std::string> resolve(std::string_view text, std::string_view field, const Variables& variables) {
  for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start + 1)) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::string_view reference = text.substr(start, end - start + 1);
    if (substitute(reference, variables) == reference) {
      return invalid("{} refers to {}, which is not defined on this node", field, quote(reference));
    }
  }
  return substitute(text, variables);
}

Status resolve_all(StringMap& values, std::string_view block, const Variables& variables) {
  for (auto& [key, value] : values) {
    Result<std::string> resolved = resolve(value, fmt::format("{}.{}", block, key), variables);
    if (!resolved) return resolved.error();
    value = *std::move(resolved);
  }
  return {};
}

Status check_headers(const StringMap& headers) {
  constexpr std::string_view marks = "!#$%&'*+-.^_`|~";
  const auto is_token = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string::npos;
  };
  for (const auto& [name, value] : headers) {
    if (name.empty() || !std::ranges::all_of(name, is_token))
      return invalid("{} cannot be a header's name", quote(name));
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return invalid("the header {} holds a line break or a NUL character", quote(name));
    }
  }
  return {};
}

Result<std::string> destination_of(const Preparation& start, std::string_view written) {
  if (const auto resolved = resolve(written, "destination", start.variables); !resolved)
    return resolved.error();
  Result<std::string> path =
      place_in_allocation(start.surroundings, *start.alloc, start.task, start.variables, written);
  return path ? path : invalid("the destination {}", path.error().message);
}

Result<ArtifactRequest> request_for(const Preparation& start, size_t index) {
  const TaskArtifact& artifact = start.task.artifacts[index];
  const Variables& variables = start.variables;
  ArtifactRequest request{.options = artifact.getter_options,
                          .headers = artifact.getter_headers,
                          .mode = artifact.getter_mode.value_or("any"),
                          .insecure = artifact.getter_insecure.value_or(false),
                          .alloc_root = start.launch.alloc_root,
                          .task = start.task.name,
                          .index = static_cast<int64_t>(index),
                          .owner = artifact.chown ? start.task.user : ""};
  const Result<std::string> source = resolve(artifact.getter_source.value_or(""), "source", variables);
  if (!source) return source.error();
  request.source = *source;
  Status status = resolve_all(request.options, "options", variables);
  if (status) status = resolve_all(request.headers, "headers", variables);
  if (status) status = check_headers(request.headers);
  if (!status) return status.error();
  if (const auto parsed = parse_artifact_source(request.source, request.options); !parsed)
    return parsed.error();

  const Result<std::string> destination = destination_of(start, artifact.relative_dest.value_or("local/"));
  if (!destination) return destination.error();
  request.destination = *destination;
  return request;
}

class Downloads : public std::enable_shared_from_this<Downloads> {
 public:
  Downloads(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done)
      : start_(start), done_(std::move(done)) {}

  void next() {
    const std::shared_ptr<Preparation> start = start_.lock();
    if (!start || !done_) return;
    const List<TaskArtifact>& artifacts = start->task.artifacts;
    while (index_ < artifacts.size() && start->journal.has_reached(milestone(*start))) {
      ++index_;
    }
    if (index_ == artifacts.size()) return finish({});

    if (!std::exchange(announced_, true)) start->journal.note(events::downloading_artifacts());
    Result<ArtifactRequest> request = request_for(*start, index_);
    if (!request) return finish(request.error().within(fmt::format("artifact {}", index_ + 1)));
    const std::string subject = "cannot fetch " + quote(public_url(request->source));
    download_ = start->surroundings.dependencies.artifacts->fetch(
        *std::move(request), [this, subject](const Result<Fetched>& fetched) {
          const auto self = shared_from_this();
          fetched ? record(*fetched) : finish(fetched.error().within(subject));
        });
  }

  void finish(Status status) {
    download_ = {};
    if (done_) std::exchange(done_, nullptr)(std::move(status));
  }

 private:
  std::string milestone(const Preparation& start) const {
    return fmt::format("artifact/{}/{}", start.task.name, index_);
  }

  void record(Fetched fetched) {
    const std::shared_ptr<Preparation> start = start_.lock();
    const std::string reached = milestone(*start);
    ++index_;
    if (fetched == Fetched::in_memory) return next();
    start->journal.reach(reached, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->next();
    });
  }

  std::weak_ptr<Preparation> start_;
  std::function<void(Status)> done_;
  size_t index_ = 0;
  bool announced_ = false;
  Subscription download_;
};

}  // namespace

void fetch_artifacts(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  if (start->task.artifacts.empty()) return done({});
  if (start->surroundings.dependencies.artifacts == nullptr)
    return done(invalid("this node cannot fetch artifacts"));
  start->failure_event = events::artifact_failure;
  // The preparation owns the downloads through this, so they end with the run.
  const auto downloads = std::make_shared<Downloads>(start, std::move(done));
  start->interrupt = [downloads] { downloads->finish({}); };
  downloads->next();
}

}  // namespace berth::client
