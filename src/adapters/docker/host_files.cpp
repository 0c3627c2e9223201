#include "docker/host_files.hpp"

#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json_reader.hpp"
#include "base/text.hpp"
#include "docker/container_spec.hpp"
#include "host/confined_path.hpp"
#include "runtime/descriptor.hpp"

namespace berth::docker {
namespace {

constexpr size_t max_file_bytes = size_t{4} << 20;

Status write_own_file(const OwnFile& own) {
  Result<std::string> text = own.base.empty() ? std::string() : read_small_file(own.base);
  if (!text) return text.error();
  if (!text->empty() && !text->ends_with('\n')) *text += '\n';
  return replace_file(own.path, *text + own.text, 0644);
}

Status check_bind(const std::string& root, const ConfinedBind& bind) {
  // The engine creates what is missing, so the part that exists is judged.
  std::filesystem::path existing = bind.path;
  struct stat info{};
  while (!existing.empty() && lstat((root / existing).c_str(), &info) != 0 &&
         (errno == ENOENT || errno == ENOTDIR)) {
    existing = existing.parent_path();
  }
  if (existing.empty()) return {};

  const Result<host::ConfinedPath> found = host::confine(root, {}, existing.string());
  if (!found) {
    if (found.error().kind == ErrorKind::internal) return found.error();
    // Another bind could have the engine create what the link lacks.
    if (found.error().kind == ErrorKind::not_found) return invalid("the path has a link that leads nowhere");
    return invalid("{}", found.error().message);
  }
  // A task that could write there could replace the directories that the agent mounts with links.
  if (!bind.read_only && existing == bind.path && stat(root.c_str(), &info) == 0 &&
      host::same_file(info, found->info)) {
    return invalid("the allocation's whole directory can be mounted only read-only");
  }
  return {};
}

}  // namespace

Result<std::string> read_small_file(const std::string& path) {
  const auto problem = [&](ErrorKind kind, std::string_view cause) {
    return make_error(kind, "cannot read {}: {}", quote(path), cause);
  };
  // Opening a device or a pipe could block or have an effect.
  struct stat info{};
  if (stat(path.c_str(), &info) != 0)
    return problem(errno == ENOENT ? ErrorKind::not_found : ErrorKind::internal, errno_text());
  if (!S_ISREG(info.st_mode)) return problem(ErrorKind::invalid, "it is not a regular file");
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) return problem(ErrorKind::internal, errno_text());

  std::string text;
  std::array<char, 16384> buffer{};
  while (text.size() <= max_file_bytes) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return text;
    if (count > 0) text.append(buffer.data(), static_cast<size_t>(count));
    if (count < 0 && errno != EINTR) return problem(ErrorKind::internal, errno_text());
  }
  return problem(ErrorKind::invalid, "it is larger than 4 MiB");
}

Status replace_file(const std::string& path, std::string_view text, mode_t mode) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  bool sound = file && fchmod(file.get(), mode) == 0;
  while (sound && !text.empty()) {
    const ssize_t count = write(file.get(), text.data(), text.size());
    if (count > 0) text.remove_prefix(static_cast<size_t>(count));
    sound = count >= 0 || errno == EINTR;
  }
  if (sound && fdatasync(file.get()) == 0 && rename(draft.c_str(), path.c_str()) == 0) return {};
  return failure("cannot write {}: {}", quote(path), errno_text());
}

Status check_binds(const ContainerSpec& spec) {
  for (const ConfinedBind& bind : spec.confined_binds) {
    if (const Status checked = check_bind(spec.alloc_root, bind); !checked)
      return checked.error().within(bind.field);
  }
  return {};
}

Result<ContainerSpec> with_host_files(ContainerSpec spec) {
  for (const OwnFile& file : spec.own_files) {
    if (const Status written = write_own_file(file); !written) return written.error();
  }
  if (spec.seccomp_file.empty()) return spec;

  const Result<std::string> text = read_small_file(spec.seccomp_file);
  if (!text) return invalid("config.security_opt: {}", text.error().message);
  // Any file of the host can be named, so nothing of one that is no profile may reach a message.
  const Result<JsonDocument> profile = JsonDocument::parse(*text);
  if (!profile || !profile->root().find("defaultAction")) {
    return invalid("config.security_opt: {} is not a seccomp profile in JSON", quote(spec.seccomp_file));
  }
  spec.request.host_config.security_opt.push_back("seccomp=" + profile->root().to_raw().text);
  return spec;
}

}  // namespace berth::docker
