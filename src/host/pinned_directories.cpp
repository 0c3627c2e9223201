#include "host/pinned_directories.hpp"

#include <cerrno>
#include <filesystem>
#include <vector>

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/mount_table.hpp"
#include "host/remove_tree.hpp"

namespace berth::host {
namespace {

bool make_private_directories(const std::filesystem::path& path) {
  const auto make = [&] { return ::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST; };
  return make() || (errno == ENOENT && make_private_directories(path.parent_path()) && make());
}

}  // namespace

Status pin_directory(const Descriptor& directory, const std::string& point) {
  const std::string source = fmt::format("/proc/self/fd/{}", directory.get());
  if (make_private_directories(point) &&
      ::mount(source.c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0) {
    return {};
  }
  const int code = errno;
  if (code == EPERM) return invalid("a subdirectory needs an agent that may mount; run it as root");
  return failure("cannot mount the subdirectory on {}: {}", quote(point), errno_text(code));
}

Status unpin_all_in(const std::string& parent) {
  if (::access(parent.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  const Result<std::vector<std::string>> points = mount_points_in(parent);
  if (!points) return points.error();
  // Otherwise the unmounting of what is mounted in a subdirectory would spread to the volume itself.
  for (const std::string& point : *points) {
    ::mount(nullptr, point.c_str(), nullptr, MS_SLAVE | MS_REC, nullptr);
  }
  // Not lazily: a file system that is still open must not seem to be released.
  for (auto point = points->rbegin(); point != points->rend(); ++point) {
    if (::umount2(point->c_str(), UMOUNT_NOFOLLOW) == 0) continue;
    const std::string cause = errno_text();
    return failure("cannot unmount {}: {}", quote(*point), cause);
  }
  const std::filesystem::path path(parent);
  return remove_tree(path.parent_path(), path.filename());
}

}  // namespace berth::host
