#include "crypto/key_file.hpp"

#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "base/base64.hpp"
#include "crypto/aes_gcm.hpp"
#include "runtime/descriptor.hpp"

namespace berth::crypto {
namespace {

Error file_failure(std::string_view action, const std::string& path) {
  return failure("cannot {} {}: {}", action, path, errno_text());
}

// A read-only file system has nothing to sync, and may say so.
Status sync_path(const std::string& path) {
  const Descriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened || (fsync(opened.get()) != 0 && errno != EROFS && errno != EINVAL))
    return file_failure("sync", path);
  return {};
}

// The file gets its name only once it is whole.
Status create_key_file(const std::string& path, const std::string& key) {
  const std::string draft = path + ".new";
  const std::string line = base64_encode(key) + "\n";
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return file_failure("create", draft);
  errno = ENOSPC;  // For a short write, which sets none.
  if (::write(file.get(), line.data(), line.size()) != std::ssize(line)) return file_failure("write", draft);
  if (fsync(file.get()) != 0) return file_failure("sync", draft);
  if (std::rename(draft.c_str(), path.c_str()) != 0) return file_failure("rename", draft);
  return {};
}

}  // namespace

Result<std::string> read_key_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(4 * key_bytes, '\0');
  const ssize_t length = file ? ::read(file.get(), text.data(), text.size()) : -1;
  if (length < 0) return file_failure("read", path);
  text.resize(length);
  const std::optional<std::string> key = base64_decode(trim(text));
  if (!key || key->size() != key_bytes)
    return failure("{} does not hold {} bytes in base64", path, key_bytes);
  return *key;
}

Result<std::string> ensure_key_file(const std::string& path, const std::string& key) {
  // A link whose target is missing is not replaced.
  if (struct stat info{}; lstat(path.c_str(), &info) != 0) {
    if (errno != ENOENT) return file_failure("examine", path);
    if (const Status created = create_key_file(path, key); !created) return created.error();
  }
  // Also one that was there: an operator, or a process that crashed, may have only just written it.
  Status synced = sync_path(path);
  if (synced) synced = sync_path(std::filesystem::path(path).replace_filename("."));
  if (!synced) return synced.error();
  return read_key_file(path);
}

}  // namespace berth::crypto
