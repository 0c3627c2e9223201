#include "drivers/strays.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {
namespace {

using shim::Process;

bool carries(const Process& process, const std::string& marker) {
  const std::string environment = shim::read_file(fmt::format("/proc/{}/environ", process.pid));
  const std::vector<std::string_view> entries = split(environment, '\0');
  return std::ranges::find(entries, marker) != entries.end();
}

}  // namespace

std::string run_marker(const std::string& run_id) {
  return fmt::format("{}={}", run_id_variable, run_id);
}

std::vector<Process> kill_strays(const std::string& run_id, const std::vector<Process>& known) {
  std::vector<Process> all = shim::list_processes();
  std::erase_if(all, [](const Process& process) { return process.pid == getpid(); });

  const std::string marker = run_marker(run_id);
  std::set<int> proven;
  for (const Process& process : all) {
    const auto is_this = [&](const Process& other) { return shim::is_same(other, process); };
    if (std::ranges::any_of(known, is_this) || carries(process, marker)) proven.insert(process.pid);
  }

  // A session counts only through a leader that is proven: the bare number may be a stranger's by now.
  std::vector<Process> strays;
  std::vector<int> ancestors;
  for (const Process& process : all) {
    if (!proven.contains(process.pid) && !proven.contains(process.session)) continue;
    strays.push_back(process);
    ancestors.push_back(process.pid);
  }
  std::ranges::copy(shim::descendants_of(ancestors, all), std::back_inserter(strays));

  std::erase_if(strays, [](const Process& process) { return process.dead; });
  std::ranges::for_each(strays, shim::kill_process);
  return strays;
}

}  // namespace berth::drivers
