#include "local_plugin/ext4.hpp"

#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include <sys/ioctl.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "host/program.hpp"
#include "host/record_files.hpp"
#include "local_plugin/rules.hpp"
#include "net/event_loop.hpp"

namespace berth::local_plugin {
namespace {

// EXT4_IOC_RESIZE_FS, which older kernel headers lack.
constexpr unsigned long resize_request = _IOW('f', 16, uint64_t);

// Marks the programs that work on an image.
constexpr const char* image_variable = "BERTH_LOCAL_IMAGE";

// A service's PATH often lacks sbin. Empty if there is none.
std::string find_tool(std::string_view name) {
  const char* path = std::getenv("PATH");
  const std::string folders = fmt::format("{}:/usr/sbin:/sbin", path == nullptr ? "" : path);
  for (const std::string_view folder : split(folders, ':')) {
    std::string file = fmt::format("{}/{}", folder, name);
    if (folder.starts_with('/') && host::is_executable_file(file)) return file;
  }
  return "";
}

// Exit codes above `worst_code` are errors.
Status run_tool(std::string_view name, std::vector<std::string> arguments, const std::string& image,
                int worst_code = 0) {
  host::Program program{.argv = std::move(arguments), .env = {{image_variable, image}}, .timeout = 24h};
  program.argv.insert(program.argv.begin(), find_tool(name));
  program.argv.push_back(image);
  if (program.argv.front().empty()) return failure("{} is not installed", name);

  net::EventLoop loop;
  Status outcome;
  const Subscription running =
      host::run_program(loop, loop, std::move(program), [&](Result<host::ProgramEnd> end) {
        if (!end) outcome = failure("{}: {}", name, end.error().message);
        if (end && end->exit_code > worst_code) outcome = failure("{}: {}", name, end->problem());
        loop.stop();
      });
  loop.run();
  return outcome;
}

// Exit code 1 says that something was repaired.
Status check(const Disk& disk) {
  return run_tool("e2fsck", {"-f", "-p"}, disk.image, 1);
}

}  // namespace

std::optional<std::string> missing_tool() {
  for (const char* name : {"mkfs.ext4", "e2fsck", "resize2fs"}) {
    if (find_tool(name).empty()) return name;
  }
  return std::nullopt;
}

Status format(const std::string& image) {
  // No blocks are kept back for root. The image is all zeros, so the journal need not be cleared.
  return run_tool("mkfs.ext4",
                  {"-q", "-F", "-b", std::to_string(block_bytes), "-m", "0", "-E", "lazy_journal_init=1"},
                  image);
}

Status check_not_growing(const Disk& disk) {
  if (!disk.awaits_growth() || !host::is_running_with(image_variable, disk.image)) return {};
  return make_error(ErrorKind::unavailable, "its file system is being grown");
}

Result<bool> grow_unmounted(const Disk& disk) {
  if (Status sound = check(disk); !sound) return sound.error();
  const Status grown = run_tool("resize2fs", {}, disk.image);
  // It cuts off a tail that is too short to use.
  if (truncate(disk.image.c_str(), disk.bytes) != 0)
    return failure("cannot size the image: {}", errno_text());
  if (grown) return true;
  log::warn("local volume {} keeps its old size: {}", quote(disk.label.name), grown.error().message);
  if (Status sound = check(disk); !sound) return sound.error();
  return false;
}

Status grow_mounted(const Disk& disk, const Descriptor& root) {
  auto blocks = static_cast<uint64_t>(disk.bytes / block_bytes);
  if (ioctl(root.get(), resize_request, &blocks) == 0) return {};
  const std::string cause = errno == EPERM ? "the agent lacks CAP_SYS_RESOURCE" : errno_text();
  return make_error(ErrorKind::conflict,
                    "the file system grows when it is next mounted, because it cannot grow in use: {}",
                    cause);
}

}  // namespace berth::local_plugin
