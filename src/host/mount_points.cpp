#include "host/mount_points.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/text.hpp"
#include "host/mount_table.hpp"
#include "host/remove_tree.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

using client::MountFinding;
using State = MountFinding::State;

constexpr Duration patience = 5s;

// May never return.
MountFinding look_at(const std::string& path) {
  const Result<std::vector<MountEntry>> table = read_mount_table();
  if (!table) return {State::silent, table.error().message};
  if (std::ranges::count(*table, path, &MountEntry::point) == 0) {
    // Some plugins publish a block device as a node or a link of its own.
    struct stat file{};
    const bool is_device = ::stat(path.c_str(), &file) == 0 && S_ISBLK(file.st_mode);
    return {is_device ? State::mounted : State::bare};
  }
  struct statvfs sizes{};
  struct stat file{};
  if (::statvfs(path.c_str(), &sizes) != 0 || ::stat(path.c_str(), &file) != 0) {
    if (errno != ENOTCONN && errno != ESTALE) return {State::mounted};
    return {State::dead, fmt::format("the mount is dead ({})", errno_text())};
  }
  if (!S_ISDIR(file.st_mode)) return {State::mounted};
  return {.state = State::mounted,
          .usage = VolumeUsage{
              .total_bytes = static_cast<int64_t>(sizes.f_blocks * sizes.f_frsize),
              .used_bytes = static_cast<int64_t>((sizes.f_blocks - sizes.f_bfree) * sizes.f_frsize),
              .total_inodes = static_cast<int64_t>(sizes.f_files),
              .used_inodes = static_cast<int64_t>(sizes.f_files - sizes.f_ffree)}};
}

Status clear_directory(const std::filesystem::path& directory) {
  const Result<std::vector<std::string>> points = mount_points_in(directory);
  if (!points) return points.error();
  if (!points->empty()) return failure("{} is still mounted", quote(points->front()));
  return remove_tree(directory.parent_path(), directory.filename());
}

// A look at a mount whose server is gone can hang for good, so each has a thread that nobody waits for.
class MachineMountPoints final : public client::MountPoints {
 public:
  explicit MachineMountPoints(Executor& executor) : executor_(executor) { mailbox_->executor = &executor; }

  ~MachineMountPoints() override {
    const std::scoped_lock lock(mailbox_->mutex);
    mailbox_->executor = nullptr;
  }

  bool exists(const std::string& directory) const override {
    struct stat file{};
    return ::lstat(directory.c_str(), &file) == 0;
  }

  std::vector<std::string> names_in(const std::string& directory) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    return names;
  }

  // Without a look at the last part, on which something may already be mounted.
  void make(const std::string& directory, std::function<void(Status)> done) override {
    const auto work = [path = std::filesystem::path(directory)]() -> Status {
      std::error_code ignored;
      std::filesystem::create_directories(path.parent_path(), ignored);
      if (::mkdir(path.c_str(), 0755) == 0 || errno == EEXIST) return {};
      const std::string cause = errno_text();
      return failure("cannot make {}: {}", quote(path.string()), cause);
    };
    compute(executor_, work, lifetime_.guard(std::move(done)));
  }

  void clear(const std::string& directory, std::function<void(Status)> done) override {
    compute(executor_, [directory] { return clear_directory(directory); }, lifetime_.guard(std::move(done)));
  }

  void examine(const std::string& path, std::function<void(MountFinding)> done) override {
    const auto [look, is_new] = looks_.try_emplace(path);
    look->second.waiting.push_back(std::move(done));
    look->second.timer = executor_.after(patience, [this, path] {
      answer(path,
             {State::silent, fmt::format("the mount has not answered for {}", format_duration(patience))});
    });
    if (is_new) begin_look(path);
  }

 private:
  struct Mailbox {
    std::mutex mutex;
    Executor* executor = nullptr;
  };
  struct Look {
    std::vector<std::function<void(MountFinding)>> waiting;
    Subscription timer;
  };

  void begin_look(const std::string& path) {
    const std::function<void(MountFinding)> found =
        lifetime_.guard([this, path](const MountFinding& finding) {
          const auto look = looks_.extract(path);
          for (const auto& done : look.mapped().waiting) {
            done(finding);
          }
        });
    const auto work = [mailbox = mailbox_, path, found] {
      const MountFinding finding = look_at(path);
      const std::scoped_lock lock(mailbox->mutex);
      if (mailbox->executor != nullptr) mailbox->executor->post(std::bind_front(found, finding));
    };
    try {
      std::thread(work).detach();
    } catch (const std::system_error& error) {
      executor_.post(
          std::bind_front(found, MountFinding{State::silent, fmt::format("no thread: {}", error.what())}));
    }
  }

  // The look stays, so that a mount which hangs costs one thread.
  void answer(const std::string& path, const MountFinding& finding) {
    for (const auto& done : std::exchange(looks_.at(path).waiting, {})) {
      done(finding);
    }
  }

  Executor& executor_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::map<std::string, Look> looks_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<client::MountPoints> make_mount_points(Executor& executor) {
  return std::make_unique<MachineMountPoints>(executor);
}

}  // namespace berth::host
