#include "cli/local_files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "hcl/limits.hpp"
#include "net/system_random.hpp"
#include "snapshot/draft_file.hpp"

namespace berth::cli {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const std::string& path, const char* mode) {
  return {std::fopen(path.c_str(), mode), [](std::FILE* file) { return std::fclose(file); }};
}

Error cannot(std::string_view verb, std::string_view name, std::error_code code) {
  const ErrorKind kind =
      code == std::errc::no_such_file_or_directory ? ErrorKind::not_found : ErrorKind::invalid;
  return make_error(kind, "cannot {} {}: {}", verb, name, to_lower(code.message()));
}

std::error_code last_error() {
  return {errno, std::generic_category()};
}

Result<std::string> read_all(std::FILE* file, std::string_view name, size_t max_bytes) {
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (std::feof(file) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
    if (std::ferror(file) != 0) return cannot("read", name, last_error());
    if (bytes.size() > max_bytes) {
      return make_error(ErrorKind::too_large, "{} is larger than the limit of {}", name,
                        format_bytes(static_cast<int64_t>(max_bytes)));
    }
  }
  return bytes;
}

Result<fs::path> checked_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) return invalid("the path {} holds a zero byte", quote(path));
  return fs::path(path.empty() ? "." : path);
}

}  // namespace

Result<std::string> read_local_file(const std::string& path, size_t max_bytes) {
  const std::string name = quote(path);
  const File file = open_file(path, "rbe");
  if (!file) return cannot("read", name, last_error());
  return read_all(file.get(), name, max_bytes);
}

Result<InputFile> read_input(const std::string& path) {
  auto bytes = path == "-" ? read_all(stdin, "standard input", hcl::max_file_bytes)
                           : read_local_file(path, hcl::max_file_bytes);
  if (bytes) return InputFile{path == "-" ? "<stdin>" : path, *std::move(bytes)};
  if (path.find("://") == std::string::npos) return bytes.error();
  return invalid(
      "Berth does not download files yet; fetch it yourself and pass it on standard input, as \"-\"");
}

Status create_local_file(const std::string& path, std::string_view content) {
  const std::string name = quote(path);
  const File file = open_file(path, "wbxe");
  if (!file && errno == EEXIST)
    return invalid("{} exists already; move it away or choose another name", name);
  if (!file) return cannot("create", name, last_error());
  if (std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
      std::fflush(file.get()) == 0) {
    return {};
  }
  const Error error = cannot("write", name, last_error());
  std::error_code ignored;
  fs::remove(path, ignored);
  return error;
}

Status replace_local_file(const std::string& path, std::string_view content) {
  std::error_code missing;
  const std::string target = fs::canonical(path, missing);
  if (missing) return cannot("write", quote(path), missing);
  struct stat before{};
  if (::stat(target.c_str(), &before) != 0 || ::access(target.c_str(), W_OK) != 0) {
    return cannot("write", quote(path), last_error());
  }
  snapshot::DraftFile draft(target);
  if (Status opened = draft.open(); !opened) return opened;
  if (Status written = draft.write(content); !written) return written;
  if (::chown(draft.draft_path().c_str(), before.st_uid, before.st_gid) != 0 ||
      ::chmod(draft.draft_path().c_str(), before.st_mode & ALLPERMS) != 0) {
    return cannot("keep the owner and mode of", quote(path), last_error());
  }
  return draft.commit();
}

Result<std::string> LocalEnvironment::read_file(const std::string& path, size_t max_bytes) {
  const auto resolved = checked_path(path);
  if (!resolved) return resolved.error();
  Result<std::string> here = read_local_file(*resolved, max_bytes);
  if (here || here.error().kind != ErrorKind::not_found) return here;
  Result<std::string> beside_job = read_local_file(job_directory_ / *resolved, max_bytes);
  return beside_job || beside_job.error().kind != ErrorKind::not_found ? beside_job : here;
}

Result<hcl::FileKind> LocalEnvironment::file_kind(const std::string& path) {
  const auto resolved = checked_path(path);
  if (!resolved) return resolved.error();
  std::error_code code;
  const fs::file_type type = fs::status(*resolved, code).type();
  if (type == fs::file_type::not_found) return hcl::FileKind::missing;
  if (code) return cannot("examine", quote(resolved->string()), code);
  if (type == fs::file_type::regular) return hcl::FileKind::regular;
  return type == fs::file_type::directory ? hcl::FileKind::directory : hcl::FileKind::other;
}

Result<std::vector<std::string>> LocalEnvironment::list_directory(const std::string& path) {
  const auto resolved = checked_path(path);
  if (!resolved) return resolved.error();
  std::vector<std::string> names;
  std::error_code code;
  for (fs::directory_iterator entry(*resolved, code); !code && entry != fs::directory_iterator();
       entry.increment(code)) {
    names.push_back(entry->path().filename());
  }
  if (code) return cannot("list", quote(resolved->string()), code);
  return names;
}

Result<std::string> LocalEnvironment::working_directory() {
  std::error_code code;
  const fs::path directory = fs::current_path(code);
  if (code) return cannot("find", "the working directory", code);
  return directory.string();
}

Result<std::string> LocalEnvironment::home_directory() {
  if (home_.empty()) return invalid("the home directory is unknown, because HOME is not set");
  return home_;
}

Result<std::string> LocalEnvironment::random_bytes(size_t count) {
  net::SystemRandom random;
  std::string bytes(count, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>(random.next());
  }
  return bytes;
}

}  // namespace berth::cli
