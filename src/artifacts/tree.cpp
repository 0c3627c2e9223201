#include "artifacts/tree.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <functional>
#include <utility>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::artifacts {
namespace {

constexpr size_t max_depth = 256;
constexpr size_t copy_bytes = size_t{1} << 30;

Error cannot(std::string_view action, std::string_view name) {
  return failure("cannot {} {}: {}", action, quote(name), errno_text());
}

Descriptor duplicate(const Descriptor& file) {
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

// Its mode is zero if there is no such entry.
struct stat examine(const Place& place) {
  struct stat info{};
  fstatat(place.directory.get(), place.name.c_str(), &info, AT_SYMLINK_NOFOLLOW);
  return info;
}

Descriptor open_file(const Place& place, int flags, mode_t mode = 0) {
  return Descriptor(
      openat(place.directory.get(), place.name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode));
}

std::string link_target(const Place& place) {
  std::array<char, PATH_MAX> target{};
  readlinkat(place.directory.get(), place.name.c_str(), target.data(), target.size() - 1);
  return target.data();
}

// Calls `visit` for `place` and all below it, with the number of directories above each.
Status walk(const Place& place, size_t depth, const std::function<Status(const Place&, size_t)>& visit) {
  if (depth > max_depth) return failure("it has more than {} levels of directories", max_depth);
  if (is_directory(place)) {
    Place child{shim::open_subdirectory(place.directory, place.name)};
    if (!child.directory) return cannot("open", place.name);
    for (std::string& name : shim::list_directory(child.directory)) {
      child.name = std::move(name);
      if (Status status = walk(child, depth + 1, visit); !status) return status;
    }
  }
  return visit(place, depth);
}

// A ".." after a name could undo a link's step, so it may only lead the way.
bool stays_inside(std::string_view target, size_t depth) {
  bool has_descended = false;
  for (const std::string_view name : split(target, '/')) {
    if (name == ".." && (has_descended || depth-- <= 1)) return false;
    has_descended |= name != ".." && name != "." && !name.empty();
  }
  return !target.starts_with('/');
}

// For where a rename cannot reach, such as the tmpfs of secrets/.
Status copy(const Place& from, const Place& to, const struct stat& info) {
  unlinkat(to.directory.get(), to.name.c_str(), 0);
  if (S_ISLNK(info.st_mode)) {
    return symlinkat(link_target(from).c_str(), to.directory.get(), to.name.c_str()) == 0
               ? Status()
               : cannot("create", to.name);
  }
  const Descriptor source = open_file(from, O_RDONLY);
  const Descriptor target = open_file(to, O_WRONLY | O_CREAT | O_EXCL, info.st_mode & 0777);
  if (!source || !target) return cannot("create", to.name);
  ssize_t count = 0;
  while ((count = sendfile(target.get(), source.get(), nullptr, copy_bytes)) > 0) {
  }
  if (count < 0 || fchown(target.get(), info.st_uid, info.st_gid) != 0 || fsync(target.get()) != 0)
    return cannot("write", to.name);
  return {};
}

Status merge_directories(const Place& from, const Place& to, const struct stat& info) {
  const bool is_new = mkdirat(to.directory.get(), to.name.c_str(), info.st_mode & 0777) == 0;
  Place source{shim::open_subdirectory(from.directory, from.name)};
  Place target{shim::open_subdirectory(to.directory, to.name)};
  if (!source.directory || !target.directory) return cannot("open", to.name);
  if (is_new && fchown(target.directory.get(), info.st_uid, info.st_gid) != 0)
    return cannot("set the owner of", to.name);
  for (const std::string& name : shim::list_directory(source.directory)) {
    source.name = target.name = name;
    if (Status status = merge(source, target); !status) return status;
  }
  return fsync(target.directory.get()) == 0 ? Status() : cannot("write", to.name);
}

}  // namespace

Result<Names> names_of(std::string_view path) {
  Names names;
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") return failure("the path {} leads out of the destination", quote(path));
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  if (names.size() > max_depth) return failure("a path has more than {} levels of directories", max_depth);
  return names;
}

Result<Place> make_way(const Descriptor& root, const Names& names, std::optional<Owner> owner) {
  Place place{duplicate(root), names.front()};
  for (size_t i = 1; i < names.size(); ++i) {
    const bool is_new = mkdirat(place.directory.get(), place.name.c_str(), 0755) == 0;
    if (!is_new && errno != EEXIST) return cannot("create", place.name);
    if (S_ISLNK(examine(place).st_mode)) {
      return failure("the path {} passes through the symbolic link {}", quote(join(names, "/")),
                     quote(place.name));
    }
    Descriptor next = shim::open_subdirectory(place.directory, place.name);
    if (!next) return cannot("open", place.name);
    if (is_new && owner && fchown(next.get(), owner->uid, owner->gid) != 0)
      return cannot("set the owner of", place.name);
    place = {std::move(next), names[i]};
  }
  return place;
}

Result<Place> find_one(Place start, const Names& patterns) {
  for (const std::string& pattern : patterns) {
    Descriptor directory = shim::open_subdirectory(start.directory, start.name);
    Names names = directory ? shim::list_directory(directory) : Names();
    std::erase_if(names, [&](const std::string& name) {
      return name != pattern && fnmatch(pattern.c_str(), name.c_str(), 0) != 0;
    });
    if (names.size() != 1)
      return failure("{} matches {} in it", quote(join(patterns, "/")),
                     names.empty() ? "nothing" : "several paths");
    start = {std::move(directory), names.front()};
  }
  return start;
}

bool is_directory(const Place& place) {
  return S_ISDIR(examine(place).st_mode);
}

Status check_links(const Place& place) {
  return walk(place, 0, [](const Place& entry, size_t depth) -> Status {
    if (!S_ISLNK(examine(entry).st_mode) || (depth > 0 && stays_inside(link_target(entry), depth))) return {};
    return failure("the symbolic link {} to {} leads out of the destination", quote(entry.name),
                   quote(link_target(entry)));
  });
}

Status settle(const Place& place, std::optional<Owner> owner) {
  return walk(place, 0, [&](const Place& entry, size_t /*depth*/) -> Status {
    if (owner && fchownat(entry.directory.get(), entry.name.c_str(), owner->uid, owner->gid,
                          AT_SYMLINK_NOFOLLOW) != 0) {
      return cannot("set the owner of", entry.name);
    }
    if (S_ISLNK(examine(entry).st_mode)) return {};
    const Descriptor file = open_file(entry, O_RDONLY);
    return file && fsync(file.get()) == 0 ? Status() : cannot("write", entry.name);
  });
}

Status merge(const Place& from, const Place& to) {
  const struct stat info = examine(from);
  if (is_directory(to)) {
    if (!S_ISDIR(info.st_mode))
      return failure("{} is a directory, so no file can take its place", quote(to.name));
    return merge_directories(from, to, info);
  }
  if (S_ISDIR(info.st_mode)) unlinkat(to.directory.get(), to.name.c_str(), 0);
  if (renameat(from.directory.get(), from.name.c_str(), to.directory.get(), to.name.c_str()) == 0) return {};
  if (errno != EXDEV) return cannot("write", to.name);
  return S_ISDIR(info.st_mode) ? merge_directories(from, to, info) : copy(from, to, info);
}

}  // namespace berth::artifacts
