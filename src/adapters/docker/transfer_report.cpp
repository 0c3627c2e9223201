#include "docker/transfer_report.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/json.hpp"

namespace berth::docker {
namespace {

constexpr size_t max_line_bytes = size_t{1} << 20;

struct Counts {
  int64_t current = 0;
  int64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(Counts, (), (current, total))

struct ErrorDetail {
  std::string message;
};
BOOST_DESCRIBE_STRUCT(ErrorDetail, (), (message))

struct Line {
  std::string id;
  std::string status;
  std::string stream;
  Counts progress_detail;
  std::string error;
  ErrorDetail error_detail;
};
BOOST_DESCRIBE_STRUCT(Line, (), (id, status, stream, progress_detail, error, error_detail))

}  // namespace

void TransferReport::take(std::string_view piece) {
  for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    take_line(unfinished_line_.append(piece.substr(0, end)));
    unfinished_line_.clear();
    piece.remove_prefix(end + 1);
  }
  if (unfinished_line_.size() < max_line_bytes) unfinished_line_ += piece;
}

void TransferReport::take_line(std::string_view text) {
  const Result<Line> line = from_json<Line>(text);
  if (!line) return;
  if (problem_.empty()) problem_ = trim(line->error.empty() ? line->error_detail.message : line->error);

  // "Loaded image: NAME", "Loaded image ID: ID", or from Podman several names with commas.
  const size_t colon = line->stream.find(": ");
  if (loaded_.empty() && line->stream.starts_with("Loaded image") && colon != std::string::npos) {
    const std::string names = line->stream.substr(colon + 2);
    loaded_ = trim(names.substr(0, names.find(',')));
  }

  if (line->id.empty() || line->status.empty() || line->status.starts_with("Pulling from")) return;
  Layer& layer = layers_[line->id];
  if (line->status == "Downloading") {
    layer.bytes = line->progress_detail.current;
    layer.total_bytes = std::max(line->progress_detail.total, layer.bytes);
  } else if (line->status.ends_with("complete") || line->status == "Already exists") {
    layer.bytes = layer.total_bytes;
    layer.complete = true;
  }
}

std::string TransferReport::progress() const {
  Layer sum;
  int64_t complete = 0;
  for (const auto& [id, layer] : layers_) {
    sum.bytes += layer.bytes;
    sum.total_bytes += layer.total_bytes;
    complete += layer.complete ? 1 : 0;
  }
  return fmt::format("{} of {}, {} of {} MiB", complete, count_of(std::ssize(layers_), "layer"),
                     sum.bytes >> 20, sum.total_bytes >> 20);
}

PullFault classify_pull_fault(std::string_view message) {
  const std::string text = to_lower(message);
  const auto mentions = [&](std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(phrases,
                               [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
  };
  if (mentions({"unauthorized", "denied", "no basic auth", "authentication required", "authorization failed",
                "incorrect username", "invalid username", "forbidden"})) {
    return PullFault::denied;
  }
  return mentions({"not found", "manifest unknown", "name unknown", "no matching manifest"})
             ? PullFault::missing
             : PullFault::passing;
}

}  // namespace berth::docker
