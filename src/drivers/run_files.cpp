#include "drivers/run_files.hpp"

#include <cerrno>
#include <filesystem>
#include <set>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "drivers/os_error.hpp"

namespace berth::drivers {
namespace {

using shim::Descriptor;

constexpr const char* socket_suffix = ".sock";
constexpr const char* record_suffix = ".run";
constexpr int backlog = 16;

// A socket's path is limited to 107 bytes. Going through the open directory makes it short.
sockaddr_un address_of(const Descriptor& directory, const std::string& run_id) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::string path = fmt::format("/proc/self/fd/{}/{}{}", directory.get(), run_id, socket_suffix);
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

}  // namespace

Result<RunFiles> RunFiles::open(ShimHost host) {
  std::error_code problem;
  std::filesystem::create_directories(host.runs_dir, problem);
  if (problem) return os_error("create " + quote(host.runs_dir), problem.value());
  Descriptor directory = shim::open_directory(host.runs_dir);
  // Whoever can reach a socket can signal its task.
  if (!directory || fchmod(directory.get(), S_IRWXU) != 0) return os_error("use", host.runs_dir);
  return RunFiles(std::move(host), std::move(directory));
}

std::string RunFiles::record_path(const std::string& run_id) const {
  return fmt::format("{}/{}{}", host_.runs_dir, run_id, record_suffix);
}

Result<Descriptor> RunFiles::listen(const std::string& run_id) const {
  const sockaddr_un address = address_of(directory_, run_id);
  Descriptor listener = new_socket();
  if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener.get(), backlog) != 0) {
    return os_error("make a socket in", host_.runs_dir);
  }
  return listener;
}

Result<Descriptor> RunFiles::connect(const std::string& run_id) const {
  const sockaddr_un address = address_of(directory_, run_id);
  Descriptor connection = new_socket();
  if (!connection) return os_error("make a socket", errno);
  if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return connection;
  }
  if (errno == ECONNREFUSED || errno == ENOENT) return Descriptor();
  return os_error("reach the shim of run", run_id);
}

Result<RunFiles::Stored> RunFiles::read(const std::string& run_id) const {
  const std::string name = run_id + record_suffix;
  const Descriptor file(openat(directory_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) return Stored{.exists = true, .record = shim::parse_record(shim::read_all(file))};
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) return os_error("read", name);
  return Stored{.exists = errno != ENOENT};
}

void RunFiles::remove(const std::string& run_id) const {
  for (const char* suffix : {socket_suffix, record_suffix}) {
    unlinkat(directory_.get(), (run_id + suffix).c_str(), 0);
  }
}

std::vector<std::string> RunFiles::list() const {
  std::set<std::string> ids;
  for (const std::string& name : shim::list_directory(directory_)) {
    const size_t dot = name.rfind('.');
    if (dot > 0 && (name.ends_with(socket_suffix) || name.ends_with(record_suffix))) {
      ids.insert(name.substr(0, dot));
    }
  }
  return {ids.begin(), ids.end()};
}

}  // namespace berth::drivers
