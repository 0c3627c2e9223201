#include "agent/data_directory.hpp"

#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "host/remove_tree.hpp"

namespace berth::agent {
namespace {

namespace fs = std::filesystem;

// Tasks of any user must be able to reach their own directories below it.
constexpr mode_t passable = 0711;

// A POSIX lock, because no child inherits it and the kernel can name its holder.
Result<Descriptor> lock(const std::string& directory) {
  const std::string path = directory + "/agent.lock";
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return failure("cannot open {}: {}", quote(path), errno_text());
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.get(), F_SETLK, &whole) == 0) return file;
  if (errno != EACCES && errno != EAGAIN) return failure("cannot lock {}: {}", quote(path), errno_text());
  const bool known = ::fcntl(file.get(), F_GETLK, &whole) == 0 && whole.l_pid > 0;
  return make_error(ErrorKind::conflict, "the data directory {} is in use by another agent{}",
                    quote(directory), known ? fmt::format(", process {}", whole.l_pid) : "");
}

}  // namespace

Result<std::unique_ptr<DataDirectory>> DataDirectory::open(const std::string& path) {
  if (const Status made = make_directory(path, passable); !made) return made.error();
  Result<Descriptor> held = lock(path);
  if (!held) return held.error();
  return std::unique_ptr<DataDirectory>(new DataDirectory(path, std::move(*held)));
}

Result<std::unique_ptr<DataDirectory>> DataDirectory::make_temporary() {
  std::error_code error;
  fs::path parent = fs::temp_directory_path(error);
  if (!error) parent = fs::canonical(parent, error);
  std::string path = parent / "berth-dev-XXXXXX";
  if (error || ::mkdtemp(path.data()) == nullptr) {
    return failure("cannot make a temporary directory: {}; check TMPDIR",
                   errno_text(error ? error.value() : errno));
  }
  ::chmod(path.c_str(), passable);
  std::unique_ptr<DataDirectory> directory(new DataDirectory(path, {}));
  directory->temporary_ = true;
  return directory;
}

DataDirectory::~DataDirectory() {
  if (!temporary_) return;
  const fs::path path = path_;
  if (const Status removed = host::remove_tree(path.parent_path(), path.filename()); !removed) {
    log::warn("{} is left behind: {}", quote(path_), removed.error().message);
  }
}

Status make_directory(const std::string& path, mode_t mode) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, static_cast<fs::perms>(mode), error);
  if (error) return failure("cannot make the directory {}: {}", quote(path), errno_text(error.value()));
  return {};
}

}  // namespace berth::agent
