#include "snapshot/shelf.hpp"

#include <filesystem>
#include <set>
#include <vector>

#include <sys/stat.h>

#include "runtime/exchange.hpp"
#include "snapshot/draft_file.hpp"

namespace berth::snapshot {
namespace {

constexpr std::string_view extension = ".snap";
constexpr size_t stamp_size = std::string_view("20060102T150405Z").size();

std::string stamp_of(Timestamp time) {
  const std::string text = format_timestamp(std::chrono::floor<std::chrono::seconds>(time));
  return replace_all(replace_all(text, "-", ""), ":", "");
}

std::optional<Timestamp> time_in(std::string_view stamp) {
  if (stamp.size() != stamp_size) return std::nullopt;
  const Result<Timestamp> time =
      parse_timestamp(fmt::format("{}-{}-{}:{}:{}", stamp.substr(0, 4), stamp.substr(4, 2),
                                  stamp.substr(6, 5), stamp.substr(11, 2), stamp.substr(13)));
  return time && stamp_of(*time) == stamp ? std::optional(*time) : std::nullopt;
}

struct OwnFiles {
  std::set<Timestamp> finished;
  std::vector<std::string> drafts;
};

OwnFiles own_files(const std::string& directory, const std::string& prefix) {
  OwnFiles found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    const std::optional<Timestamp> time = time_in(name.substr(prefix.size(), stamp_size));
    if (!time) continue;
    const std::string rest = name.substr(prefix.size() + stamp_size);
    if (rest == extension) found.finished.insert(*time);
    if (rest.starts_with(fmt::format("{}{}", extension, draft_mark))) found.drafts.push_back(entry->path());
  }
  return found;
}

}  // namespace

Shelf::Shelf(std::string directory, std::string_view server_name, size_t retain)
    : directory_(std::move(directory)),
      prefix_(fmt::format("berth-{}-", percent_encode(server_name))),
      retain_(retain) {}

std::string Shelf::path_for(Timestamp time) const {
  return fmt::format("{}/{}{}{}", directory_, prefix_, stamp_of(time), extension);
}

std::optional<Timestamp> Shelf::latest() const {
  const std::set<Timestamp> times = own_files(directory_, prefix_).finished;
  return times.empty() ? std::nullopt : std::optional(*times.rbegin());
}

Result<Sizes> Shelf::add(const Ref<Contents>& contents) const {
  std::error_code error;
  if (std::filesystem::create_directories(directory_, error)) ::chmod(directory_.c_str(), S_IRWXU);
  if (error) return failure("cannot make {}: {}", directory_, errno_text(error.value()));

  DraftFile file(path_for(contents->origin.created));
  if (const Status opened = file.open(); !opened) return opened.error();
  Writer writer(contents);
  size_t size = 0;
  for (std::string piece = writer.next(); !piece.empty(); piece = writer.next()) {
    if (const Status written = file.write(piece); !written) return written.error();
    size += piece.size();
  }
  if (const Status committed = file.commit(); !committed) return committed.error();
  return Sizes{size, writer.unpacked_bytes()};
}

Status Shelf::prune(Timestamp newest) const {
  auto [others, unwanted] = own_files(directory_, prefix_);
  others.erase(std::chrono::floor<std::chrono::seconds>(newest));
  for (; !others.empty() && others.size() >= retain_; others.erase(others.begin())) {
    unwanted.push_back(path_for(*others.begin()));
  }
  Status pruned;
  for (const std::string& path : unwanted) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT)
      pruned = failure("cannot remove {}: {}", path, errno_text());
  }
  return pruned;
}

}  // namespace berth::snapshot
