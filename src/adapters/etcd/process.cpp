#include "etcd/process.hpp"

#include <array>
#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/json.hpp"
#include "base/log.hpp"

namespace berth::etcd {
namespace {

constexpr Duration time_to_stop = 2s;
constexpr int output_pipe_bytes = 1 << 20;  // etcd would stop for a full pipe while the agent is busy.
constexpr size_t longest_line = 2048;
constexpr int cannot_run = 127;

struct LogLine {
  std::string level;
  std::string msg;
  std::string error;
};
BOOST_DESCRIBE_STRUCT(LogLine, (), (level, msg, error))

// Between fork and exec, so it may only make system calls.
[[noreturn]] void become_etcd(pid_t agent, int output, const char* directory, char* const* argv,
                              char* const* env) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const bool is_ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == agent && setsid() >= 0 &&
                        chdir(directory) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
                        dup2(output, STDERR_FILENO) >= 0;
  closefrom(STDERR_FILENO + 1);
  if (is_ready) execve(argv[0], argv, env);
  _exit(cannot_run);
}

}  // namespace

Result<std::string> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const std::string places = fmt::format("{}:/usr/local/bin:/usr/bin", path != nullptr ? path : "");
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) == 0) return name;
  } else {
    for (const std::string_view place : split(places, ':')) {
      std::string program = fmt::format("{}/{}", place, name);
      if (place.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
    }
  }
  return not_found(
      "several servers need etcd 3.4.14 or later, and there is no program {}; install the package "
      "etcd-server "
      "(Debian, Ubuntu) or etcd, or set server.etcd.program",
      quote(name));
}

Result<std::unique_ptr<Process>> Process::start(net::EventLoop& loop, const std::string& program,
                                                std::vector<std::string> arguments,
                                                const std::string& directory, Ended ended) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failure("cannot start etcd: {}", errno_text());
  Descriptor output(ends[0]);
  const Descriptor theirs(ends[1]);
  fcntl(output.get(), F_SETFL, O_NONBLOCK);
  fcntl(output.get(), F_SETPIPE_SZ, output_pipe_bytes);

  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv;
  for (std::string& argument : arguments) {
    argv.push_back(argument.data());
  }
  argv.push_back(nullptr);
  // None of the agent's, since etcd takes settings from ETCD_*. Before 3.5 it runs on ARM only if told to.
  std::string architecture = "ETCD_UNSUPPORTED_ARCH=arm64";
  const std::array<char*, 2> env{architecture.data(), nullptr};

  const pid_t agent = getpid();
  const pid_t pid = _Fork();
  if (pid == 0) become_etcd(agent, theirs.get(), directory.c_str(), argv.data(), env.data());
  if (pid < 0) return failure("cannot start etcd: {}", errno_text());
  return std::unique_ptr<Process>(new Process(loop, pid, std::move(output), std::move(ended)));
}

Process::Process(net::EventLoop& loop, pid_t pid, Descriptor output, Ended ended)
    : loop_(loop), pid_(pid), output_(std::move(output)), ended_(std::move(ended)) {
  reading_ = loop_.when_readable(output_.get(), [this] { read_output(); });
}

Process::~Process() {
  if (pid_ != 0) reap();
}

void Process::stop() {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  patience_ = loop_.after(time_to_stop, [this] { kill(pid_, SIGKILL); });
}

// Its output ends when it does.
void Process::read_output() {
  std::array<char, 16384> buffer{};
  const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
  for (const char c : std::string_view(buffer.data(), std::max<ssize_t>(count, 0))) {
    if (c == '\n') take_line(std::exchange(unfinished_line_, {}));
    if (c != '\n' && unfinished_line_.size() < longest_line) unfinished_line_ += c;
  }
  if (count != 0) {
    reading_ = loop_.when_readable(output_.get(), [this] { read_output(); });
    return;
  }
  patience_ = {};
  const int status = reap();
  std::string how = WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                                        : fmt::format("exit code {}", WEXITSTATUS(status));
  if (WIFEXITED(status) && !last_complaint_.empty()) how += ": " + last_complaint_;
  std::exchange(ended_, nullptr)(std::move(how));
}

// A fatal error, a panic or a bad flag is followed by a stack or by help, so the first such line is kept.
void Process::take_line(const std::string& line) {
  log::debug("etcd: {}", line);
  const Result<LogLine> parsed = from_json<LogLine>(line);
  if (is_complaint_grave_) return;
  is_complaint_grave_ = parsed ? parsed->level == "fatal" || parsed->level == "panic"
                               : line.starts_with("panic") || line.starts_with("flag ");
  if (!parsed) {
    last_complaint_ = line;
  } else {
    last_complaint_ = parsed->error.empty() ? parsed->msg : parsed->msg + ": " + parsed->error;
  }
}

int Process::reap() {
  kill(pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

}  // namespace berth::etcd
