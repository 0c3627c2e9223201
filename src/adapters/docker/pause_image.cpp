#include "docker/pause_image.hpp"

#include <numeric>
#include <utility>

#include <sys/stat.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "shim/descriptor.hpp"
#include "shim/engine_syntax.hpp"

namespace berth::docker {
namespace {

constexpr std::string_view repository = "berth-pause";
constexpr size_t block_bytes = 512;

// Places in a ustar header.
enum Field : uint16_t { mode = 100, size = 124, checksum = 148, type = 156, magic = 257, version = 263 };

struct ListedImage {
  std::vector<std::string> repo_tags;
};
BOOST_DESCRIBE_STRUCT(ListedImage, (), (repo_tags))

// Another build of the shim gets another image.
std::string tag_of(const std::string& shim_path) {
  struct stat status{};
  stat(shim_path.c_str(), &status);
  return fmt::format("{:x}-{:x}", status.st_mtime, status.st_size);
}

}  // namespace

std::string archive_of_program(std::string_view name, std::string_view content) {
  std::string archive(block_bytes, '\0');
  const auto put = [&](size_t at, std::string_view text) { archive.replace(at, text.size(), text); };
  put(0, name);
  put(mode, "0000755");
  put(size, fmt::format("{:011o}", content.size()));
  put(checksum, "        ");
  put(type, "0");
  put(magic, "ustar");
  put(version, "00");
  put(checksum, fmt::format("{:06o}", std::accumulate(archive.begin(), archive.end(), 0)) + '\0');
  archive += content;
  // Up to the end of the block, and two empty ones.
  archive.resize((((archive.size() - 1) / block_bytes) + 3) * block_bytes);
  return archive;
}

void remove_old_pause_images(const std::string& shim_path, Errands& errands) {
  const auto listed = [shim_path, &errands](const Result<Response>& answer) {
    using Listing = std::vector<ListedImage>;
    const Result<Listing> listing = answer ? from_json<Listing>(answer->body) : answer.error();
    if (!listing) return;
    const std::string prefix = fmt::format("{}:", repository);
    const std::string current = prefix + tag_of(shim_path);
    for (const ListedImage& image : *listing) {
      for (const std::string& name : image.repo_tags) {
        if (name.starts_with(prefix) && name != current)
          errands.call({"DELETE", "/images/" + name}, [](const auto&) {});
      }
    }
  };
  const Map<StringList> filters{{"reference", {std::string(repository)}}};
  errands.call({"GET", "/images/json?filters=" + percent_encode(to_json(filters))}, listed);
}

PauseImage::PauseImage(std::string shim_path, const Engine& engine, Executor& executor)
    : shim_path_(std::move(shim_path)), engine_(engine), executor_(executor) {}

void PauseImage::provide(Done done) {
  waiters_.push_back(std::move(done));
  if (waiters_.size() > 1) return;
  const std::string tag = tag_of(shim_path_);
  const std::string name = fmt::format("{}:{}", repository, tag);
  step_ = engine_.call({"GET", fmt::format("/images/{}/json", name)},
                       [this, tag, name](const auto& answer) { answer ? finish(name) : import(tag); });
}

void PauseImage::import(const std::string& tag) {
  const auto imported = [this, tag](const Result<Response>& answer) {
    if (!answer) return finish(answer.error());
    const std::string_view complaint = shim::json_member(answer->body, "error");
    if (!complaint.empty()) return finish(failure("{}", complaint));
    finish(fmt::format("{}:{}", repository, tag));
  };
  const auto send = [this, tag, imported](const std::string& program) {
    if (program.empty()) return finish(failure("cannot read {}", shim_path_));
    step_ = engine_.call({"POST",
                          fmt::format("/images/create?fromSrc=-&repo={}&tag={}", repository, tag),
                          {{"content-type", "application/x-tar"}},
                          archive_of_program(std::string_view(shim_in_container).substr(1), program)},
                         imported);
  };
  compute(executor_, [path = shim_path_] { return shim::read_file(path); }, lifetime_.guard(send));
}

void PauseImage::finish(const Result<std::string>& outcome) {
  for (const Done& done : std::exchange(waiters_, {})) {
    done(outcome);
  }
}

}  // namespace berth::docker
