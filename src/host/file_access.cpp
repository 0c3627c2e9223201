#include "host/file_access.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <dirent.h>
#include <fcntl.h>

#include "base/text.hpp"
#include "host/confined_path.hpp"

namespace berth::host {
namespace {

constexpr size_t sample_bytes = 512;

Result<ConfinedPath> find(const std::string& directory, const std::vector<std::string>& task_names,
                          std::string_view path) {
  std::vector<std::string> hidden;
  for (const std::string& task : task_names) {
    hidden.push_back(task + "/secrets");
    hidden.push_back(task + "/private");
  }
  Result<ConfinedPath> found = confine(directory, hidden, path);
  if (!found) return found.error().within("cannot read " + quote(path));
  return found;
}

// Go's notation, which puts the special bits before the permissions.
std::string mode_text(mode_t mode) {
  const std::array<std::pair<bool, char>, 9> marks{{{S_ISDIR(mode), 'd'},
                                                    {S_ISLNK(mode), 'L'},
                                                    {S_ISBLK(mode) || S_ISCHR(mode), 'D'},
                                                    {S_ISFIFO(mode), 'p'},
                                                    {S_ISSOCK(mode), 'S'},
                                                    {(mode & S_ISUID) != 0, 'u'},
                                                    {(mode & S_ISGID) != 0, 'g'},
                                                    {S_ISCHR(mode), 'c'},
                                                    {(mode & S_ISVTX) != 0, 't'}}};
  std::string text;
  for (const auto& [applies, mark] : marks) {
    if (applies) text += mark;
  }
  if (text.empty()) text = "-";

  mode_t bit = S_IRUSR;
  for (const char permission : std::string_view("rwxrwxrwx")) {
    text += (mode & bit) != 0 ? permission : '-';
    bit >>= 1U;
  }
  return text;
}

FileInfo to_file_info(std::string name, const struct stat& info) {
  // A task can set any time, and a Timestamp holds only some 292 years each way.
  constexpr int64_t range = std::chrono::duration_cast<std::chrono::seconds>(Duration::max()).count() - 1;
  const std::chrono::seconds seconds(std::clamp<int64_t>(info.st_mtim.tv_sec, -range, range));
  return {.name = std::move(name),
          .is_dir = S_ISDIR(info.st_mode),
          .size = info.st_size,
          .file_mode = mode_text(info.st_mode),
          .mod_time = Timestamp(seconds + Duration(info.st_mtim.tv_nsec))};
}

std::string last_name(std::string_view path) {
  while (path.ends_with('/')) {
    path.remove_suffix(1);
  }
  return path.empty() ? "/" : std::string(path.substr(path.rfind('/') + 1));
}

// A hint for viewers. It is never a reply's Content-Type.
std::string content_type(const ConfinedPath& path, std::string_view name) {
  if (name.ends_with(".json")) return "application/json";
  std::string sample(sample_bytes, '\0');
  const Result<Descriptor> file = open_confined(path, O_RDONLY);
  const ssize_t got = file ? read(file->get(), sample.data(), sample.size()) : -1;
  if (got <= 0) return "application/octet-stream";
  sample.resize(static_cast<size_t>(got));
  if (sample.starts_with("\x89PNG\r\n")) return "image/png";
  if (sample.starts_with("\xff\xd8\xff")) return "image/jpeg";
  if (sample.starts_with("GIF87a") || sample.starts_with("GIF89a")) return "image/gif";
  return looks_like_text(sample) ? "text/plain; charset=utf-8" : "application/octet-stream";
}

Result<std::vector<FileInfo>> read_entries(Descriptor directory) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(fdopendir(directory.get()), closedir);
  if (!entries) return failure("{}", errno_text());
  const int fd = directory.release();

  std::vector<FileInfo> files;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(entries.get());
    if (entry == nullptr && errno != 0) return failure("{}", errno_text());
    if (entry == nullptr) return files;
    const std::string name = entry->d_name;
    struct stat info{};
    if (name == "." || name == ".." || fstatat(fd, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (files.size() == max_listed_files) {
      return make_error(ErrorKind::too_large, "it has more than the limit of {} entries", max_listed_files);
    }
    files.push_back(to_file_info(name, info));
  }
}

}  // namespace

Result<FileInfo> FileAccess::describe(std::string_view path) const {
  const Result<ConfinedPath> found = find(directory_, task_names_, path);
  if (!found) return found.error();
  FileInfo file = to_file_info(last_name(path), found->info);
  file.content_type =
      S_ISREG(found->info.st_mode) ? content_type(*found, file.name) : "application/octet-stream";
  return file;
}

Result<std::vector<FileInfo>> FileAccess::list(std::string_view path) const {
  const Result<ConfinedPath> found = find(directory_, task_names_, path);
  if (!found) return found.error();
  const std::string context = "cannot list " + quote(path);
  if (!S_ISDIR(found->info.st_mode)) return invalid("{}: it is not a directory", context);

  Result<Descriptor> directory = open_confined(*found, O_RDONLY | O_DIRECTORY);
  if (!directory) return directory.error().within(context);
  Result<std::vector<FileInfo>> files = read_entries(std::move(*directory));
  if (!files) return files.error().within(context);
  std::ranges::sort(*files, {}, &FileInfo::name);
  return files;
}

Result<Descriptor> FileAccess::open(std::string_view path) const {
  const Result<ConfinedPath> found = find(directory_, task_names_, path);
  if (!found) return found.error();
  const std::string context = "cannot read " + quote(path);
  if (S_ISDIR(found->info.st_mode)) return invalid("{}: it is a directory", context);
  if (!S_ISREG(found->info.st_mode)) return invalid("{}: it is a pipe, a socket or a device", context);

  Result<Descriptor> file = open_confined(*found, O_RDONLY);
  if (!file) return file.error().within(context);
  return file;
}

bool looks_like_text(std::string_view sample) {
  return std::ranges::none_of(sample.substr(0, sample_bytes), [](unsigned char byte) {
    return byte < ' ' &&
           std::string_view("\a\b\t\n\v\f\r\x1b").find(static_cast<char>(byte)) == std::string_view::npos;
  });
}

}  // namespace berth::host
