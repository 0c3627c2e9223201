#include "drivers/installed_program.hpp"

#include <filesystem>
#include <utility>

#include <unistd.h>

#include "drivers/task_spec.hpp"

namespace berth::drivers {
namespace {

constexpr Duration look_interval = 30s;

std::string stamp_of(const std::string& path) {
  std::error_code ignored;
  return fmt::format("{} {}", path,
                     std::filesystem::last_write_time(path, ignored).time_since_epoch().count());
}

}  // namespace

std::string find_installed(const std::string& name, const std::vector<std::string>& search_path) {
  for (const std::string& directory : search_path) {
    std::error_code missing;
    std::string path = std::filesystem::canonical(fmt::format("{}/{}", directory, name), missing);
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

InstalledProgram::InstalledProgram(std::vector<std::string> names, std::string version_flag,
                                   ProgramFinder finder, Executor& executor)
    : names_(std::move(names)),
      version_flag_(std::move(version_flag)),
      finder_(std::move(finder)),
      executor_(executor),
      version_text_(not_found("{} has not been looked for yet", names_.front())) {}

Subscription InstalledProgram::watch(std::function<void()> changed) {
  changed_ = std::move(changed);
  next_ = executor_.after(0s, [this] { look(); });
  return Subscription([this] { next_ = {}; });
}

void InstalledProgram::look() {
  std::string path;
  for (const std::string& name : names_) {
    if (path.empty()) path = find_installed(name, finder_.search_path);
  }
  if (path.empty()) return settle(not_found("{} is not on the agent's PATH", names_.front()));
  const std::string before = std::exchange(stamp_, stamp_of(path));
  if (version_text_ && before == stamp_) return settle(version_text_);
  next_ = finder_.run({path, version_flag_}, [this](Result<std::string> text) { settle(std::move(text)); });
}

void InstalledProgram::settle(Result<std::string> version_text) {
  version_text_ = std::move(version_text);
  next_ = executor_.after(look_interval, [this] { look(); });
  changed_();
}

}  // namespace berth::drivers
