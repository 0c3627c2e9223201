#include "host/volume_interiors.hpp"

#include <cerrno>
#include <functional>
#include <utility>

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/pinned_directories.hpp"
#include "runtime/turns.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

// A directory is made with this mode and gets its real one last. So one that a crash or a refusal left with
// the wrong owner is told from one that was there before.
constexpr mode_t unfinished = S_ISVTX | S_IRWXU;
constexpr mode_t permissions = S_IRWXU | S_IRWXG | S_IRWXO;

// A failure of the storage may pass, and is left to the restart policy.
Error fault(const std::string& action, int code = errno) {
  const bool lasts = code == EPERM || code == EACCES || code == EROFS || code == EOPNOTSUPP ||
                     code == ENOSYS || code == EINVAL || code == ENOTDIR;
  return make_error(lasts ? ErrorKind::invalid : ErrorKind::internal, "cannot {}: {}", action,
                    errno_text(code));
}

bool belongs_to(const struct stat& info, const VolumeOwner& owner) {
  return info.st_uid == owner.uid && info.st_gid == owner.gid.value_or(info.st_gid);
}

Status set_owner(const Descriptor& directory, const VolumeOwner& owner, const std::string& subject) {
  const std::string action = fmt::format("set the owner of {} to {}{}", subject, owner.uid,
                                         owner.gid ? fmt::format(":{}", *owner.gid) : "");
  struct stat info{};
  if (::fstat(directory.get(), &info) != 0) return fault(action);
  if (belongs_to(info, owner)) return {};
  const gid_t gid = owner.gid.value_or(static_cast<gid_t>(-1));
  if (::fchownat(directory.get(), "", owner.uid, gid, AT_EMPTY_PATH) != 0 ||
      ::fstat(directory.get(), &info) != 0) {
    return fault(action);
  }
  if (belongs_to(info, owner)) return {};
  return invalid("cannot {}: its file system ignores that, and it still belongs to {}:{}", action,
                 info.st_uid, info.st_gid);
}

Descriptor open_child(const Descriptor& parent, const std::string& name) {
  const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return Descriptor(static_cast<int>(::syscall(SYS_openat2, parent.get(), name.c_str(), &how, sizeof how)));
}

Status finish_if_new(const Descriptor& parent, const Descriptor& child,
                     const std::optional<VolumeOwner>& owner, const std::string& subject) {
  struct stat above{};
  struct stat own{};
  if (::fstat(parent.get(), &above) != 0 || ::fstat(child.get(), &own) != 0)
    return fault("look at " + subject);
  if ((own.st_mode & (S_ISVTX | permissions)) != unfinished) return {};

  const Descriptor opened(::openat(child.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened) return fault("open " + subject);
  // The parent's owner is only a courtesy, which a file system is free to refuse.
  Status owned = set_owner(opened, owner.value_or(VolumeOwner{above.st_uid, above.st_gid}), subject);
  if (!owned && owner) return owned;
  if (::fchmod(opened.get(), above.st_mode & (S_ISGID | permissions)) != 0)
    return fault("set the mode of " + subject);
  return {};
}

Result<Descriptor> enter(const Descriptor& parent, const std::string& name,
                         const client::VolumeInterior& interior, const std::string& subject) {
  Descriptor child = open_child(parent, name);
  if (!child && errno == ENOENT) {
    if (!interior.is_writable) return invalid("{} does not exist, and the volume is read-only", subject);
    if (::mkdirat(parent.get(), name.c_str(), unfinished) != 0 && errno != EEXIST)
      return fault("make " + subject);
    child = open_child(parent, name);
  }
  if (!child && errno == ELOOP) return invalid("{} is a symbolic link, which is not followed", subject);
  if (!child) return fault("open " + subject);
  if (!interior.is_writable) return child;
  if (const Status finished = finish_if_new(parent, child, interior.owner, subject); !finished)
    return finished.error();
  return child;
}

// A file name for any text.
std::string digest(const std::string& text) {
  return fmt::format("{:x}", std::hash<std::string>()(text));
}

// The subdirectory that an earlier run had may have been replaced since, so it is mounted anew.
Result<std::string> prepare_and_pin(const client::VolumeInterior& interior, const std::string& home) {
  const Result<Descriptor> directory = prepare_interior(interior);
  if (!directory) return directory.error();
  if (interior.subdirectory.empty()) return interior.root;
  std::string point = home + "/mount";
  if (const Status unpinned = unpin_all_in(home); !unpinned) return unpinned.error();
  if (const Status pinned = pin_directory(*directory, point); !pinned) return pinned.error();
  return point;
}

class OffloadedInteriors final : public client::VolumeInteriors {
 public:
  OffloadedInteriors(Executor& executor, std::string pins_dir)
      : executor_(executor), pins_dir_(std::move(pins_dir)), turns_(executor) {}

  void prepare(client::VolumeInterior interior, std::function<void(Result<std::string>)> done) override {
    const std::string home = home_of(interior.alloc_id, interior.request) + "/" + digest(interior.user);
    in_turn(interior.alloc_id, [interior, home] { return prepare_and_pin(interior, home); }, std::move(done));
  }

  void release_volume(const std::string& alloc_id, const std::string& request,
                      std::function<void(Status)> done) override {
    in_turn(alloc_id, [home = home_of(alloc_id, request)] { return unpin_all_in(home); }, std::move(done));
  }

  void release(const std::string& alloc_id, std::function<void(Status)> done) override {
    in_turn(alloc_id, [home = pins_dir_ + "/" + alloc_id] { return unpin_all_in(home); }, std::move(done));
  }

  std::vector<std::string> holders() const override {
    const shim::Descriptor directory = shim::open_directory(pins_dir_);
    return directory ? shim::list_directory(directory) : std::vector<std::string>();
  }

 private:
  std::string home_of(const std::string& alloc_id, const std::string& request) const {
    return fmt::format("{}/{}/{}", pins_dir_, alloc_id, digest(request));
  }

  // A start that was given up may still be at work, and must not mount anything after the release.
  template <class Outcome>
  void in_turn(const std::string& alloc_id, auto work, std::function<void(Outcome)> done) {
    turns_.take(alloc_id, [this, work, done](const Turns::Turn& turn) {
      compute(executor_, work, lifetime_.guard([turn, done](Outcome outcome) { done(std::move(outcome)); }));
    });
  }

  Executor& executor_;
  std::string pins_dir_;
  Turns turns_;
  Lifetime lifetime_;
};

}  // namespace

Result<Descriptor> prepare_interior(const client::VolumeInterior& interior) {
  Descriptor directory(::open(interior.root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return fault("open the volume's root");
  if (interior.owner) {
    if (const Status owned = set_owner(directory, *interior.owner, "the volume's root"); !owned)
      return owned.error();
  }
  std::string below;
  for (const std::string& name : interior.subdirectory) {
    below += "/" + name;
    Result<Descriptor> child = enter(directory, name, interior, "the subdirectory " + quote(below.substr(1)));
    if (!child) return child.error();
    directory = *std::move(child);
  }
  return directory;
}

std::unique_ptr<client::VolumeInteriors> make_volume_interiors(Executor& executor, std::string pins_dir) {
  return std::make_unique<OffloadedInteriors>(executor, std::move(pins_dir));
}

}  // namespace berth::host
