#include "host/alloc_directories.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/values.hpp"
#include "drivers/accounts.hpp"
#include "drivers/os_error.hpp"
#include "host/remove_tree.hpp"
#include "host/secret_mounts.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

using drivers::Account;
using drivers::os_error;

constexpr mode_t passable = 0711;  // Tasks reach their own directories, and cannot list others'.
constexpr mode_t readable = 0755;
constexpr mode_t writable = 0777;
constexpr mode_t temporary = 01777;
constexpr mode_t owner_only = 0700;

constexpr std::string_view shared_name = "alloc";

struct Entry {
  std::string name;
  mode_t mode;
  const Account* owner = nullptr;  // Null for the agent's user.
};

bool is_plain_name(std::string_view name) {
  constexpr std::string_view forbidden("/\0", 2);
  return !name.empty() && name != "." && name != ".." && name.find_first_of(forbidden) == std::string::npos;
}

// What a task has put in a directory's place is replaced, never followed. The mode is set every time,
// since a crash may have come between the two steps.
Result<shim::Descriptor> ensure(const shim::Descriptor& parent, const Entry& entry) {
  const char* const name = entry.name.c_str();
  if (mkdirat(parent.get(), name, owner_only) != 0 && errno != EEXIST) return os_error("create", entry.name);
  shim::Descriptor directory = shim::open_subdirectory(parent, entry.name);
  if (!directory && (errno == ENOTDIR || errno == ELOOP) && unlinkat(parent.get(), name, 0) == 0) {
    mkdirat(parent.get(), name, owner_only);
    directory = shim::open_subdirectory(parent, entry.name);
  }
  if (!directory) return os_error("open", entry.name);

  struct stat status{};
  if (fstat(directory.get(), &status) != 0) return os_error("examine", entry.name);
  if (status.st_uid != geteuid()) return directory;  // Handed over before, and the task's own affair since.
  if (fchmod(directory.get(), entry.mode) != 0) return os_error("set the mode of", entry.name);
  // Some file systems have no owners. Only a directory that is closed to others needs one.
  if (entry.owner != nullptr && fchown(directory.get(), entry.owner->uid, entry.owner->gid) != 0 &&
      entry.mode == owner_only) {
    return os_error("set the owner of", entry.name);
  }
  return directory;
}

Status ensure_with(const shim::Descriptor& parent, const Entry& top, std::initializer_list<Entry> children) {
  const Result<shim::Descriptor> directory = ensure(parent, top);
  if (!directory) return directory.error();
  for (const Entry& child : children) {
    if (const auto made = ensure(*directory, child); !made) return made.error();
  }
  return {};
}

// What only root may take counts as neither used nor free.
double percent_used(uint64_t total, uint64_t free, uint64_t available) {
  const auto used = static_cast<double>(total - std::min(free, total));
  return used == 0 ? 0 : 100 * used / (used + static_cast<double>(available));
}

client::DiskUse disk_use(const std::string& path) {
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) return {};
  return {percent_used(disk.f_blocks, disk.f_bfree, disk.f_bavail),
          percent_used(disk.f_files, disk.f_ffree, disk.f_favail)};
}

struct Layout {
  std::string alloc_dir;
  std::optional<Account> nobody;  // Set only if the agent can give files away.

  Status create(const std::string& alloc_id, const std::string& task, const std::string& user) const {
    if (!is_plain_name(alloc_id)) return invalid("{} cannot be the name of a directory", quote(alloc_id));
    if (!is_plain_name(task) || task == shared_name) {
      return invalid("{} cannot be the name of a task's directory", quote(task));
    }
    const shim::Descriptor base = shim::open_directory(alloc_dir);
    if (!base) return os_error("open", alloc_dir);
    const Result<shim::Descriptor> root = ensure(base, {alloc_id, readable});
    if (!root) return root.error();

    const Account* const anyone = nobody ? &*nobody : nullptr;
    Status shared =
        ensure_with(*root, {std::string(shared_name), writable, anyone},
                    {{"data", writable, anyone}, {"logs", writable, anyone}, {"tmp", writable, anyone}});
    if (!shared) return shared;

    // A user that is unknown here may be known to the driver, which reports it if not.
    const Result<Account> account = nobody && !user.empty() ? drivers::find_account(user) : Error();
    const Account* const owner = account ? &*account : anyone;
    const mode_t secret = account ? owner_only : writable;
    return ensure_with(*root, {task, writable, owner},
                       {{"local", writable, owner},
                        {"secrets", secret, owner},
                        {"private", secret, owner},
                        {"tmp", temporary, owner}});
  }

  Status write_file(const std::string& alloc_id, const std::string& task, const std::string& path,
                    std::string_view content) const {
    std::vector<std::string_view> steps = split(path, '/');
    steps.insert(steps.begin(), {alloc_id, task});
    if (!std::ranges::all_of(steps, is_plain_name))
      return invalid("{} is not a path inside the task's directory", quote(path));
    const std::string name(steps.back());
    steps.pop_back();

    shim::Descriptor directory = shim::open_directory(alloc_dir);
    if (!directory) return os_error("open", alloc_dir);
    for (const std::string_view step : steps) {
      const std::string part(step);
      const bool is_new = mkdirat(directory.get(), part.c_str(), owner_only) == 0;
      shim::Descriptor inner = shim::open_subdirectory(directory, part);
      if (!inner || (is_new && fchmod(inner.get(), writable) != 0)) return os_error("open", part);
      directory = std::move(inner);
    }
    // A new file, since the old name may be a link of either kind.
    unlinkat(directory.get(), name.c_str(), 0);
    const shim::Descriptor file(
        openat(directory.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, owner_only));
    if (!file || shim::write_all(file, content) != content.size() || fchmod(file.get(), writable) != 0)
      return os_error("write", path);
    return {};
  }
};

class AllocDirectories final : public client::Directories {
 public:
  AllocDirectories(Layout layout, Executor& executor)
      : layout_(share(std::move(layout))), executor_(executor) {}

  std::string root_of(const std::string& alloc_id) const override {
    return fmt::format("{}/{}", layout_->alloc_dir, alloc_id);
  }

  void create(const std::string& alloc_id, const std::string& task, const std::string& user,
              Done done) override {
    compute(
        executor_, [layout = layout_, alloc_id, task, user] { return layout->create(alloc_id, task, user); },
        std::move(done));
  }

  void hold_secrets(const std::string& alloc_id, const std::string& task, int size_mb, Done done) override {
    const auto work = [root = root_of(alloc_id), task, size_mb] {
      return mount_secrets(root, task, size_mb);
    };
    compute(executor_, work, std::move(done));
  }

  void write_file(const std::string& alloc_id, const std::string& task, const std::string& path,
                  std::string content, Done done) override {
    auto work = [layout = layout_, alloc_id, task, path, content = std::move(content)] {
      return layout->write_file(alloc_id, task, path, content);
    };
    compute(executor_, std::move(work), std::move(done));
  }

  void release(const std::string& alloc_id, Done done) override {
    const auto work = [root = root_of(alloc_id), alloc_id] {
      return is_plain_name(alloc_id) ? unmount_secrets(root) : Status();
    };
    compute(executor_, work, std::move(done));
  }

  std::vector<std::string> holders() const override {
    std::vector<std::string> ids = shim::list_directory(shim::open_directory(layout_->alloc_dir));
    std::erase_if(ids, [this](const std::string& id) { return !has_secret_mounts(root_of(id)); });
    return ids;
  }

  void measure(std::function<void(client::DiskUse)> done) override {
    compute(executor_, [layout = layout_] { return disk_use(layout->alloc_dir); }, std::move(done));
  }

  void remove(const std::string& alloc_id, Done done) override {
    removals_.push_back({alloc_id, std::move(done)});
    if (removals_.size() == 1) remove_next();
  }

 private:
  struct Removal {
    std::string alloc_id;
    Done done;
  };

  // One at a time, so that large trees do not take every thread from tasks that want to start.
  void remove_next() {
    const auto work = [layout = layout_, id = removals_.front().alloc_id] {
      return is_plain_name(id) ? remove_tree(layout->alloc_dir, id) : Status();
    };
    compute(executor_, work, lifetime_.guard([this](Status status) {
      const Done done = std::move(removals_.front().done);
      removals_.pop_front();
      if (!removals_.empty()) remove_next();
      done(std::move(status));
    }));
  }

  Ref<Layout> layout_;
  Executor& executor_;
  std::deque<Removal> removals_;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<client::Directories>> open_alloc_directories(const std::string& alloc_dir,
                                                                    Executor& executor) {
  std::error_code problem;
  if (std::filesystem::create_directories(alloc_dir, problem)) chmod(alloc_dir.c_str(), passable);
  Layout layout;
  if (!problem) layout.alloc_dir = std::filesystem::canonical(alloc_dir, problem);
  if (problem) return os_error("create " + quote(alloc_dir), problem.value());
  if (geteuid() == 0) {
    if (Result<Account> nobody = drivers::find_account("nobody")) layout.nobody = *std::move(nobody);
  }
  return std::make_unique<AllocDirectories>(std::move(layout), executor);
}

}  // namespace berth::host
