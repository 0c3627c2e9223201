#include "shim/processes.hpp"

#include <csignal>
#include <set>
#include <string>
#include <string_view>

#include <sys/syscall.h>
#include <unistd.h>

#include "shim/descriptor.hpp"
#include "shim/fields.hpp"

namespace berth::shim {
namespace {

// Columns of /proc/PID/stat, counted from the one after the name.
enum Column : uint8_t { state = 0, parent = 1, session = 3, threads = 17, start_time = 19 };

}  // namespace

std::optional<Process> find_process(int pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat");
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;

  std::vector<std::string_view> columns;
  for (std::string_view rest = std::string_view(stat).substr(name_end + 2); !rest.empty();) {
    columns.push_back(take_until(rest, ' '));
  }
  if (columns.size() <= start_time) return std::nullopt;
  const auto number = [&](Column column) { return to_number(columns[column]).value_or(0); };
  return Process{
      .pid = pid,
      .start_ticks = number(start_time),
      .parent = static_cast<int>(number(parent)),
      .session = static_cast<int>(number(session)),
      // A process whose first thread has exited shows as a zombie while the others run on.
      .dead = (columns[state] == "Z" || columns[state] == "X") && number(threads) <= 1,
  };
}

std::vector<Process> list_processes() {
  std::vector<Process> all;
  for (const std::string& name : list_directory(open_directory("/proc"))) {
    const std::optional<int64_t> pid = to_number(name);
    if (!pid) continue;
    if (const auto process = find_process(static_cast<int>(*pid))) all.push_back(*process);
  }
  return all;
}

std::vector<Process> descendants_of(const std::vector<int>& ancestors, const std::vector<Process>& all) {
  std::set<int> family(ancestors.begin(), ancestors.end());
  std::vector<Process> found;
  size_t known = 0;
  do {
    known = found.size();
    for (const Process& process : all) {
      if (family.contains(process.parent) && family.insert(process.pid).second) found.push_back(process);
    }
  } while (found.size() > known);
  return found;
}

void kill_process(const Process& process) {
  // The descriptor pins whichever process has the number now; the start time then says which that is.
  const Descriptor pinned(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
  const std::optional<Process> present = find_process(process.pid);
  if (!present || !is_same(*present, process)) return;
  if (pinned) {
    syscall(SYS_pidfd_send_signal, pinned.get(), SIGKILL, nullptr, 0);
  } else {
    kill(process.pid, SIGKILL);  // Kernels before 5.3.
  }
}

}  // namespace berth::shim
