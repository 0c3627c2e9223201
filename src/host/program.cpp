#include "host/program.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/record_files.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

constexpr const char* input_name = "berth-input";
constexpr size_t quoted_error_bytes = 1024;
// A process that is stuck in the kernel survives SIGKILL. Its caller is not kept waiting for it.
constexpr Duration time_to_die = 2s;

// A child process. Until it is reaped its number, and so its group's, cannot be given to another.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid), handle_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), handle_(std::move(other.handle_)) {}
  ~Child() { kill(); }

  // Readable once it has exited.
  const Descriptor& handle() const { return handle_; }

  void kill() const {
    if (pid_ != 0) ::kill(-pid_, SIGKILL);
  }

  // Blocks until it has exited. Returns the wait status.
  int reap() {
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_;
  Descriptor handle_;
};

struct Pipe {
  Descriptor ours;  // Does not block.
  Descriptor theirs;
};

struct Started {
  Child child;
  Descriptor output;
  Descriptor errors;
};

std::optional<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

// A file and not a pipe, so that nobody has to feed it.
Descriptor in_memory(std::string_view text) {
  Descriptor file(::memfd_create(input_name, MFD_CLOEXEC));
  for (size_t offset = 0; file && offset < text.size();) {
    const ssize_t count =
        ::pwrite(file.get(), text.data() + offset, text.size() - offset, static_cast<off_t>(offset));
    if (count <= 0) return {};
    offset += static_cast<size_t>(count);
  }
  return file;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings)
    pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns errno, or zero.
int spawn(Program& program, const std::array<int, 3>& standard_files, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = 0;
  for (const int file : standard_files)
    posix_spawn_file_actions_adddup2(&actions, file, number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);
  if (!program.work_dir.empty()) posix_spawn_file_actions_addchdir_np(&actions, program.work_dir.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> env;
  for (const auto& [name, value] : program.env)
    env.push_back(fmt::format("{}={}", name, value));
  const int problem = ::posix_spawnp(&pid, program.argv.front().c_str(), &actions, &attributes,
                                     pointers_to(program.argv).data(), pointers_to(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return problem;
}

// Blocks while the program is loaded from the disk.
Result<Started> start(Program& program) {
  const auto refusal = [&program](int code) {
    return make_error(code == ENOENT ? ErrorKind::not_found : ErrorKind::internal, "cannot start {}: {}",
                      quote(program.argv.front()), errno_text(code));
  };
  const Descriptor input = in_memory(program.input);
  std::optional<Pipe> output = make_pipe();
  std::optional<Pipe> errors = make_pipe();
  if (!input || !output || !errors) return refusal(errno);

  pid_t pid = 0;
  const int problem = spawn(program, {input.get(), output->theirs.get(), errors->theirs.get()}, pid);
  if (problem != 0) return refusal(problem);
  Child child(pid);
  if (!child.handle()) {
    Error error = refusal(errno);
    child.kill();
    child.reap();
    return error;
  }
  return Started{std::move(child), std::move(output->ours), std::move(errors->ours)};
}

// The wait for the child's exit owns this, so that a child is reaped even when nobody listens any more.
class Execution : public std::enable_shared_from_this<Execution> {
 public:
  Execution(Executor& executor, Poller& poller, ProgramCallback done)
      : executor_(executor), poller_(poller), done_(std::move(done)) {}

  void begin(Program program) {
    name_ = quote(program.argv.front());
    max_output_bytes_ = program.max_output_bytes;
    timer_ = executor_.after(program.timeout, [this, timeout = program.timeout] {
      cut_short(
          make_error(ErrorKind::unavailable, "{} did not finish within {}", name_, format_duration(timeout)));
    });
    compute(
        executor_, [program = std::move(program)]() mutable { return start(program); },
        [self = shared_from_this()](Result<Started> started) { self->follow(std::move(started)); });
  }

  void cancel() {
    timer_ = {};
    if (child_) child_->kill();
    done_ = nullptr;
  }

 private:
  struct Stream {
    Descriptor pipe;
    Subscription wait;  // After `pipe`, so that it ends first.
    std::string text;
  };

  void follow(Result<Started> started) {
    if (!started) return report(started.error());
    child_.emplace(std::move(started->child));
    if (!done_ || verdict_) child_->kill();
    output_.pipe = std::move(started->output);
    errors_.pipe = std::move(started->errors);
    listen(output_);
    listen(errors_);
    exit_ = poller_.when_readable(child_->handle().get(), [self = shared_from_this()] { self->on_exit(); });
  }

  void listen(Stream& stream) {
    stream.wait = poller_.when_readable(stream.pipe.get(), [this, &stream] {
      if (take_from(stream)) listen(stream);
    });
  }

  // Takes all that is there, and returns whether more may come.
  bool take_from(Stream& stream) {
    int waiting = 0;
    ::ioctl(stream.pipe.get(), FIONREAD, &waiting);
    std::string piece(static_cast<size_t>(waiting) + 1, '\0');
    const ssize_t count = ::read(stream.pipe.get(), piece.data(), piece.size());
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    stream.text.append(piece, 0, static_cast<size_t>(count));

    if (errors_.text.size() > kept_error_bytes) errors_.text.erase(0, errors_.text.size() - kept_error_bytes);
    if (output_.text.size() <= max_output_bytes_) return true;
    cut_short(make_error(ErrorKind::too_large, "{} wrote more than {} bytes", name_, max_output_bytes_));
    return false;
  }

  void cut_short(Error why) {
    if (verdict_) return;
    verdict_ = std::move(why);
    if (child_) child_->kill();
    timer_ = executor_.after(time_to_die, [this] { report(*verdict_); });
  }

  void on_exit() {
    take_from(output_);
    take_from(errors_);
    const int status = child_->reap();
    if (verdict_) return report(*verdict_);
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    report(ProgramEnd{.exit_code = signal != 0 ? 128 + signal : WEXITSTATUS(status),
                      .signal = signal,
                      .output = std::move(output_.text),
                      .errors = std::move(errors_.text)});
  }

  void report(Result<ProgramEnd> end) {
    timer_ = {};
    if (const ProgramCallback done = std::exchange(done_, nullptr)) done(std::move(end));
  }

  Executor& executor_;
  Poller& poller_;
  ProgramCallback done_;
  std::string name_;
  size_t max_output_bytes_ = 0;

  std::optional<Child> child_;
  std::optional<Error> verdict_;
  Stream output_;
  Stream errors_;
  Subscription exit_;  // After `child_`, so that it ends first.
  Subscription timer_;
};

}  // namespace

std::string ProgramEnd::problem() const {
  std::string text =
      signal != 0 ? fmt::format("ended by signal {}", signal) : fmt::format("exit code {}", exit_code);
  std::string_view said = trim(errors);
  if (said.size() > quoted_error_bytes) said.remove_prefix(said.size() - quoted_error_bytes);
  if (!said.empty()) text += ": " + replace_all(said, "\n", "; ");
  return text;
}

Subscription run_program(Executor& executor, Poller& poller, Program program, ProgramCallback done) {
  BERTH_ASSERT(!program.argv.empty());
  const auto execution = std::make_shared<Execution>(executor, poller, std::move(done));
  execution->begin(std::move(program));
  return Subscription([weak = std::weak_ptr(execution)] {
    if (const auto running = weak.lock()) running->cancel();
  });
}

StringMap agent_environment() {
  StringMap env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) env.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return env;
}

bool is_running_with(const std::string& variable, const std::string& value) {
  const std::string mark = variable + "=" + value;
  // A child is no session's leader, and a daemon has let go of its standard input.
  return std::ranges::any_of(names_in("/proc"), [&](const std::string& name) {
    const std::optional<int64_t> pid = parse_integer(name);
    if (!pid || ::getsid(static_cast<pid_t>(*pid)) != *pid) return false;
    std::error_code ignored;
    const std::string input = std::filesystem::read_symlink("/proc/" + name + "/fd/0", ignored);
    if (!input.starts_with(fmt::format("/memfd:{}", input_name))) return false;
    const Result<std::string> environment = read_record("/proc/" + name + "/environ");
    return environment && std::ranges::count(split(*environment, '\0'), mark) > 0;
  });
}

}  // namespace berth::host
