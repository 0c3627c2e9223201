#include "drivers/process_usage.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {
namespace {

// The numbers of proc(5).
enum StatField : uint8_t {
  state = 3,
  user = 14,
  system = 15,
  children_user = 16,
  children_system = 17,
  resident = 24
};

void add_process(Usage& usage, int pid) {
  const std::string stat = shim::read_file(fmt::format("/proc/{}/stat", pid));
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return;
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(name_end + 2), ' ');
  const auto number = [&](StatField field) {
    const auto index = static_cast<size_t>(field - state);
    return index < fields.size() ? parse_integer(fields[index]).value_or(0) : 0;
  };
  const Duration tick = Duration(1s) / sysconf(_SC_CLK_TCK);
  *usage.user_time += (number(user) + number(children_user)) * tick;
  *usage.system_time += (number(system) + number(children_system)) * tick;
  *usage.rss += number(resident) * sysconf(_SC_PAGESIZE);
}

}  // namespace

Usage measure_tree(const shim::Process& main) {
  const std::vector<shim::Process> all = shim::list_processes();
  if (std::ranges::none_of(all, [&](const shim::Process& process) { return shim::is_same(process, main); }))
    return {};
  Usage usage{.user_time = 0s, .system_time = 0s, .rss = 0};
  add_process(usage, main.pid);
  for (const shim::Process& process : shim::descendants_of({main.pid}, all)) {
    add_process(usage, process.pid);
  }
  return usage;
}

}  // namespace berth::drivers
