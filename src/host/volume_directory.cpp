#include "host/volume_directory.hpp"

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "host/remove_tree.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

constexpr uint32_t unchanged_owner = UINT32_MAX;
constexpr const char* draft_suffix = ".new";

Result<uint32_t> parameter(const HostVolume& volume, std::string_view name, uint32_t fallback) {
  const auto found = volume.parameters.find(name);
  if (found == volume.parameters.end()) return fallback;
  const bool is_mode = name == "mode";
  const std::string& text = found->second;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, is_mode ? 8 : 10);
  if (error == std::errc() && end == text.data() + text.size() && (!is_mode || number <= 07777))
    return number;
  return invalid("the parameter {} must be {}, not {}", name,
                 is_mode ? "in octal, as in \"0750\"" : "a number", quote(text));
}

// Where it was made, even if host_volumes_dir has changed since.
std::string parent_of(const std::string& volumes_dir, const HostVolume& volume) {
  const std::filesystem::path known = volume.host_path;
  return known.filename() == volume.id ? known.parent_path().string() : volumes_dir;
}

}  // namespace

Result<std::string> make_volume_directory(const std::string& volumes_dir, const HostVolume& volume) {
  const Result<uint32_t> mode = parameter(volume, "mode", 0700);
  const Result<uint32_t> uid = parameter(volume, "uid", unchanged_owner);
  const Result<uint32_t> gid = parameter(volume, "gid", unchanged_owner);
  for (const Result<uint32_t>* number : {&mode, &uid, &gid}) {
    if (!*number) return number->error();
  }
  const std::string parent = parent_of(volumes_dir, volume);
  std::string path = parent + "/" + volume.id;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return path;

  // It gets its name last, so that a crash cannot leave it with the wrong owner.
  const std::string draft = path + draft_suffix;
  bool made = ::mkdir(draft.c_str(), 0700) == 0 || errno == EEXIST;
  made = made && ::chown(draft.c_str(), *uid, *gid) == 0 && ::chmod(draft.c_str(), *mode) == 0 &&
         ::rename(draft.c_str(), path.c_str()) == 0;
  if (made) {
    const Descriptor directory(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (directory && ::fsync(directory.get()) == 0) return path;
  }
  const std::string cause = errno_text();
  ::rmdir(draft.c_str());
  return failure("cannot make {}: {}", quote(path), cause);
}

Status remove_volume_directory(const std::string& volumes_dir, const HostVolume& volume) {
  const std::string parent = parent_of(volumes_dir, volume);
  const Status removed = remove_tree(parent, volume.id + draft_suffix);
  return removed ? remove_tree(parent, volume.id) : removed;
}

}  // namespace berth::host
