#include "snapshot/draft_file.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

namespace berth::snapshot {

DraftFile::~DraftFile() {
  if (!draft_path_.empty()) ::unlink(draft_path_.c_str());
}

Error DraftFile::failed_to(std::string_view action) const {
  const std::string cause = errno_text();
  return failure("cannot {} {}: {}", action, path_, cause);
}

Status DraftFile::open() {
  // The rename would replace a device such as /dev/stdout.
  if (struct stat info{}; ::lstat(path_.c_str(), &info) == 0 && !S_ISREG(info.st_mode))
    return invalid("cannot write {}: it is there already, and is not a plain file", path_);
  std::string name = fmt::format("{}{}XXXXXX", path_, draft_mark);
  file_ = Descriptor(::mkostemp(name.data(), O_CLOEXEC));  // With mode 0600.
  if (!file_) return failed_to("create");
  draft_path_ = std::move(name);
  return {};
}

Status DraftFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return failed_to("write");
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

Status DraftFile::commit() {
  if (::fsync(file_.get()) != 0) return failed_to("sync");
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) return failed_to("write");
  draft_path_.clear();
  const std::filesystem::path parent = std::filesystem::path(path_).replace_filename(".");
  const Descriptor directory(::open(parent.c_str(), O_RDONLY | O_CLOEXEC));
  // Some network file systems cannot sync a directory.
  if (!directory || (::fsync(directory.get()) != 0 && errno != EINVAL))
    return failed_to("sync the directory of");
  return {};
}

}  // namespace berth::snapshot
