#include "local_plugin/shelf.hpp"

#include <cstdio>
#include <filesystem>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "host/record_files.hpp"
#include "host/remove_tree.hpp"
#include "local_plugin/os_error.hpp"
#include "local_plugin/rules.hpp"
#include "net/system_random.hpp"
#include "runtime/descriptor.hpp"

namespace berth::local_plugin {
namespace {

constexpr const char* image_name = "/image";
constexpr const char* label_name = "/label.json";

std::string drafts_in(const std::string& root) {
  return root + "/drafts";
}

Status sync(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && fsync(file.get()) == 0 ? Status() : cannot("sync", path);
}

Status set_size(const std::string& image, int64_t bytes, int open_flags) {
  const Descriptor file(open(image.c_str(), O_WRONLY | O_CLOEXEC | open_flags, 0600));
  struct statvfs space{};
  if (!file || fstatvfs(file.get(), &space) != 0) return cannot("open", image);
  const uint64_t total = space.f_blocks * space.f_frsize;
  if (total > 0 && std::cmp_greater(bytes, total)) {
    return make_error(ErrorKind::too_large, "{} bytes are more than the node's file system holds, {} bytes",
                      bytes, total);
  }
  if (ftruncate(file.get(), bytes) == 0 && fsync(file.get()) == 0) return {};
  if (errno == EFBIG) return make_error(ErrorKind::too_large, "no file on the node can have {} bytes", bytes);
  return cannot("size", image);
}

Status write_label(const std::string& folder, const Label& label) {
  return host::write_record(folder + label_name, to_json(label), host::Survives::power_cut);
}

Result<Label> read_label(const std::string& folder) {
  const Result<std::string> text = host::read_record(folder + label_name);
  if (!text) return failure("{}", text.error().message);
  Result<Label> label = from_json<Label>(*text);
  if (!label) return failure("{} is damaged: {}", quote(folder + label_name), label.error().message);
  if (label->format > format_version) {
    return failure("{} has format {}, from a newer Berth; this one reads {}", quote(folder), label->format,
                   format_version);
  }
  return label;
}

Status write_draft(const std::string& draft, const Label& label, int64_t bytes,
                   const std::function<Status(const std::string&)>& fill) {
  const std::string image = draft + image_name;
  if (Status made = make_private(draft); !made) return made;
  if (Status sized = set_size(image, bytes, O_CREAT | O_EXCL); !sized) return sized;
  if (Status filled = fill(image); !filled) return filled;
  if (Status synced = sync(image); !synced) return synced;
  return write_label(draft, label);
}

}  // namespace

std::vector<std::string> Shelf::keys() const {
  std::vector<std::string> names = host::names_in(directory());
  std::erase_if(names, [](const std::string& name) { return !is_key(name); });
  return names;
}

Result<Disk> Shelf::with_key(const std::string& key) const {
  const std::string folder = directory() + "/" + key;
  if (!is_key(key) || (access(folder.c_str(), F_OK) != 0 && errno == ENOENT)) {
    return not_found("this node has no such {}", kind_);
  }
  Result<Label> label = read_label(folder);
  if (!label) return label.error();
  const std::string image = folder + image_name;
  struct stat info{};
  if (stat(image.c_str(), &info) != 0) return cannot("find", image);
  return Disk{.key = key, .image = image, .bytes = info.st_size, .label = std::move(*label)};
}

Result<Disk> Shelf::with_id(const std::string& id) const {
  if (id.empty()) return invalid("the {}'s ID is missing", kind_);
  Result<Disk> disk = with_key(key_in(id));
  if (!disk) return disk.error().within(quote(id));
  return disk;
}

std::optional<Disk> Shelf::named(const std::string& name) const {
  for (const std::string& key : keys()) {
    if (Result<Disk> disk = with_key(key); disk && disk->label.name == name) return std::move(*disk);
  }
  return std::nullopt;
}

Result<Disk> Shelf::add(Label label, int64_t bytes,
                        const std::function<Status(const std::string&)>& fill) const {
  const std::string key = net::SystemRandom().uuid();
  const std::string draft = drafts_in(root_) + "/" + key;
  label.created = std::chrono::system_clock::now();
  Status made = write_draft(draft, label, bytes, fill);
  if (made) made = make_private(directory());
  if (made && rename(draft.c_str(), (directory() + "/" + key).c_str()) != 0) made = cannot("move", draft);
  if (made) made = sync(directory());
  if (made) return with_key(key);
  std::ignore = host::remove_tree(drafts_in(root_), key);
  return made.error();
}

Status Shelf::enlarge(Disk& disk, int64_t bytes) const {
  if (bytes <= disk.bytes) return {};
  Status sized = set_size(disk.image, bytes, 0);
  if (sized) disk.bytes = bytes;
  return sized;
}

Status Shelf::note_grown(Disk& disk) const {
  disk.label.file_system_bytes = disk.bytes;
  return write_label(directory() + "/" + disk.key, disk.label);
}

Status Shelf::remove(const std::string& key) const {
  const std::string folder = directory() + "/" + key;
  if (!is_key(key)) return {};
  if (access(folder.c_str(), F_OK) == 0 || errno != ENOENT) {
    if (Status made = make_private(drafts_in(root_)); !made) return made;
    if (rename(folder.c_str(), (drafts_in(root_) + "/" + key).c_str()) != 0) return cannot("move", folder);
    if (Status synced = sync(directory()); !synced) return synced;
  }
  return host::remove_tree(drafts_in(root_), key);
}

Status make_private(const std::filesystem::path& path) {
  if (access(path.c_str(), F_OK) == 0) return {};
  if (Status made = make_private(path.parent_path()); !made) return made;
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return cannot("make", path);
  return sync(path.parent_path());
}

bool has_drafts(const std::string& root) {
  return !host::names_in(drafts_in(root)).empty();
}

Status remove_drafts(const std::string& root) {
  for (const std::string& name : host::names_in(drafts_in(root))) {
    if (Status removed = host::remove_tree(drafts_in(root), name); !removed) return removed;
  }
  return {};
}

}  // namespace berth::local_plugin
