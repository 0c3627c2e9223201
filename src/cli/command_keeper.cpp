#include "cli/command_keeper.hpp"

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::cli {
namespace {

constexpr int exit_cannot_run = 127;
constexpr timespec stopping_interval{.tv_nsec = 50'000'000};

[[noreturn]] void give_up(const KeptCommand& command) {
  const std::string reason = errno_text();
  const std::string complaint = fmt::format("Error: cannot run {}: {}\n", quote(command.argv[0]), reason);
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(exit_cannot_run);
}

[[noreturn]] void become_command(const KeptCommand& command) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &command.signal_mask, nullptr);
  execvp(command.argv[0], command.argv);
  give_up(command);
}

// The file reads "PID (NAME) STATE PARENT ...", and a name may hold anything.
std::optional<int64_t> parent_in(const std::filesystem::path& stat_file) {
  std::ifstream file(stat_file);
  std::string text;
  std::getline(file, text, '\0');
  const size_t name_end = text.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(name_end), ' ');
  return fields.size() > 2 ? parse_integer(fields[2]) : std::nullopt;
}

// By parent. Empty unless /proc is that of this process's PID namespace.
std::multimap<pid_t, pid_t> list_processes() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  if (std::filesystem::read_symlink("/proc/self", error).string() != std::to_string(getpid()))
    return children;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const std::optional<int64_t> pid = parse_integer(entry->path().filename().string());
    const std::optional<int64_t> parent = pid ? parent_in(entry->path() / "stat") : std::nullopt;
    if (parent) children.emplace(static_cast<pid_t>(*parent), static_cast<pid_t>(*pid));
  }
  return children;
}

std::set<pid_t> own_descendants() {
  const std::multimap<pid_t, pid_t> children = list_processes();
  std::set<pid_t> found;
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      if (found.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return found;
}

class Keeper {
 public:
  Keeper(const KeptCommand& command, pid_t pid) : command_(command), pid_(pid) {}

  int run() {
    sigset_t heeded;
    sigemptyset(&heeded);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, keeper_stop_signal}) {
      sigaddset(&heeded, number);
    }
    while (true) {
      siginfo_t signal{};
      if (sigtimedwait(&heeded, &signal, kill_at_ ? &stopping_interval : nullptr) > 0) heed(signal);
      const bool any_left = reap();
      if (exit_code_ && !(any_left && signalled_)) return *exit_code_;
      if (kill_at_ && *kill_at_ <= std::chrono::steady_clock::now()) signal_all(SIGKILL);
    }
  }

 private:
  void heed(const siginfo_t& signal) {
    if (signal.si_signo == SIGCHLD) return;
    signalled_ = true;
    if (signal.si_signo != keeper_stop_signal) {
      // One from elsewhere went to the whole process group.
      if (signal.si_pid == command_.berth) signal_all(signal.si_signo);
    } else if (!kill_at_) {
      kill_at_ = std::chrono::steady_clock::now() + command_.grace;
      signal_all(SIGTERM);
    }
  }

  // Whether any child is left.
  bool reap() {
    while (true) {
      int status = 0;
      const pid_t ended = waitpid(-1, &status, WNOHANG);
      if (ended <= 0) return ended == 0;
      if (ended == pid_) exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }

  void signal_all(int number) const {
    std::set<pid_t> processes = own_descendants();
    if (!exit_code_) processes.insert(pid_);
    for (const pid_t pid : processes) {
      kill(pid, number);
    }
  }

  const KeptCommand& command_;
  pid_t pid_;
  std::optional<int> exit_code_;
  bool signalled_ = false;
  std::optional<Instant> kill_at_;
};

}  // namespace

void become_keeper(const KeptCommand& command) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, keeper_stop_signal);
  if (getppid() != command.berth) _exit(exit_cannot_run);
  const pid_t pid = fork();
  if (pid < 0) give_up(command);
  if (pid == 0) become_command(command);
  close_range(STDERR_FILENO + 1, ~0U, 0);  // Or Berth's connections would stay open when it closes them.
  _exit(Keeper(command, pid).run());
}

}  // namespace berth::cli
