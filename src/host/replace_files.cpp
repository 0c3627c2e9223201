#include "host/replace_files.hpp"

#include <cstdio>
#include <list>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/accounts.hpp"
#include "drivers/os_error.hpp"
#include "host/confined_path.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

constexpr mode_t new_directory_mode = 0755;

// Links on the way may be a task's, so each step is resolved from `top` again.
Result<Descriptor> make_way(const std::string& top, std::span<const std::string_view> names) {
  std::string path;
  Result<ConfinedPath> directory = confine(top, {}, path);
  for (const std::string_view name : names) {
    if (!directory) break;
    path += fmt::format("{}/", name);
    const bool is_new =
        mkdirat(directory->directory.get(), std::string(name).c_str(), new_directory_mode) == 0;
    if (!is_new && errno != EEXIST) return drivers::os_error("create", path);
    directory = confine(top, {}, path);
    // Whatever the agent's umask.
    if (is_new && directory) fchmodat(directory->directory.get(), ".", new_directory_mode, 0);
  }
  if (directory) return std::move(directory->directory);
  if (directory.error().kind == ErrorKind::internal) return directory.error();
  return invalid("{} is not a directory that can be entered, or leads elsewhere", quote(path));
}

// A file under a name of its own, which is removed unless it has been renamed.
class StagedFile {
 public:
  StagedFile(Descriptor directory, std::string_view name, size_t number)
      : directory_(std::move(directory)), name_(name), staged_name_(fmt::format(".berth-new-{}", number)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!is_in_place_) unlinkat(directory_.get(), staged_name_.c_str(), 0);
  }

  Status write(const client::TaskFile& wanted) {
    struct stat present{};
    if (fstatat(directory_.get(), name_.c_str(), &present, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(present.st_mode))
      return invalid("{} is a directory", quote(name_));
    unlinkat(directory_.get(), staged_name_.c_str(), 0);
    const shim::Descriptor file(openat(directory_.get(), staged_name_.c_str(),
                                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file || shim::write_all(file, wanted.content) != wanted.content.size())
      return drivers::os_error("write", name_);

    const Result<drivers::Account> reader = wanted.only_for_user.empty() || geteuid() != 0
                                                ? Error()
                                                : drivers::find_account(wanted.only_for_user);
    const auto uid = reader ? reader->uid : static_cast<uid_t>(wanted.uid.value_or(-1));
    const auto gid = reader ? reader->gid : static_cast<gid_t>(wanted.gid.value_or(-1));
    if ((reader || wanted.uid || wanted.gid) && fchown(file.get(), uid, gid) != 0)
      return drivers::os_error("set the owner of", name_);
    // Never set-user-ID: the file may be root's.
    const mode_t mode = static_cast<mode_t>(wanted.mode) & (reader ? S_IRWXU : ACCESSPERMS);
    if (fchmod(file.get(), mode) != 0) return drivers::os_error("set the mode of", name_);
    return {};
  }

  Status put_in_place() {
    is_in_place_ = renameat(directory_.get(), staged_name_.c_str(), directory_.get(), name_.c_str()) == 0;
    return is_in_place_ ? Status() : drivers::os_error("replace", name_);
  }

 private:
  Descriptor directory_;
  std::string name_;
  std::string staged_name_;
  bool is_in_place_ = false;
};

}  // namespace

Status replace_files(const std::string& alloc_root, const std::vector<client::TaskFile>& files) {
  std::list<StagedFile> staged;
  for (const client::TaskFile& file : files) {
    const std::vector<std::string_view> names = split(file.path, '/');
    if (names.size() < 2) return invalid("{} is a directory", quote(file.path));
    Result<Descriptor> directory = make_way(fmt::format("{}/{}", alloc_root, names.front()),
                                            std::span(names).subspan(1, names.size() - 2));
    if (!directory) return directory.error();
    staged.emplace_back(*std::move(directory), names.back(), staged.size());
    if (Status written = staged.back().write(file); !written) return written;
  }
  for (StagedFile& file : staged) {
    if (Status renamed = file.put_in_place(); !renamed) return renamed;
  }
  return {};
}

}  // namespace berth::host
