#include "shim/program/supervisor.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/connect.hpp"
#include "shim/fields.hpp"
#include "shim/processes.hpp"
#include "shim/program/confinement.hpp"
#include "shim/program/oom_counter.hpp"
#include "shim/program/spawn.hpp"

namespace berth::shim {
namespace {

constexpr size_t max_agents = 8;
// Each round reads all of /proc, and a process that is stuck in the kernel may outlast any number.
constexpr int64_t first_kill_pause_ms = 20;
constexpr int64_t max_kill_pause_ms = 1000;
constexpr size_t copy_bytes = size_t{16} << 10;
// Enough for the largest pipe. A process outside the task that holds the pipe cannot keep the shim.
constexpr int max_final_copies = 1024;
constexpr int signalled_exit_base = 128;

int64_t monotonic_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t{now.tv_sec} * 1000) + (now.tv_nsec / 1'000'000);
}

Descriptor watch_child_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Descriptor(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

// The task can write to the socket's directory, so a link in its place is not followed.
Descriptor send_to_socket(const std::string& path, std::string_view text) {
  Descriptor connection = connect_to(path, O_NOFOLLOW);
  const bool sent = connection && send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
  return sent ? std::move(connection) : Descriptor();
}

}  // namespace

Supervisor::Supervisor(Spec spec, Descriptor listener, Backstop& backstop)
    : spec_(std::move(spec)),
      listener_(std::move(listener)),
      backstop_(backstop),
      child_signals_(watch_child_signals()) {
  record_.boot_id = spec_.boot_id;
}

void Supervisor::run() {
  start_task();
  int64_t kill_pause_ms = first_kill_pause_ms;
  while (reap()) {
    backstop_.advance();
    if (kill_at_ && monotonic_ms() >= *kill_at_) {
      kill_tree();
      backstop_.kill_if_frozen();
      kill_at_ = monotonic_ms() + kill_pause_ms;
      kill_pause_ms = std::min(kill_pause_ms * 2, max_kill_pause_ms);
    }
    wait_for_work();
  }
  finish();
}

void Supervisor::start_task() {
  errno = EPROTO;
  if (spec_.format > spec_version || spec_.args.empty()) return fail(step::spec);
  // As subreaper the shim inherits every orphan, so the task's whole tree stays below it.
  if (!child_signals_ || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return fail(step::fork);

  record_file_ = Descriptor(open(spec_.record_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!record_file_) return fail(step::record);
  errno = EAGAIN;
  if (!backstop_.allows_start()) return fail(step::lease);
  const Descriptor output = open_output(outputs_[0], "stdout");
  if (!output) return fail(step::logs);
  const Descriptor errors = open_output(outputs_[1], "stderr");
  if (!errors) return fail(step::logs);

  if (spec_.sandbox.own_pids != 0) {
    keeps_init_alive_ = start_pid_namespace();
    if (!keeps_init_alive_) return fail(step::namespaces);
  }

  record_ = spawn_task(spec_, {output, errors, record_file_});
  main_lives_ = record_.pid > 0;
  if (!main_lives_) keeps_init_alive_ = {};
}

// Returns the end that the task writes to.
Descriptor Supervisor::open_output(Output& output, std::string_view stream) const {
  if (spec_.max_log_files == 0) return Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC));
  Descriptor directory = open_log_directory(spec_.alloc_root);
  std::array<int, 2> ends{};
  if (!directory || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  output.pipe = Descriptor(ends[0]);
  fcntl(output.pipe.get(), F_SETFL, O_NONBLOCK);
  output.files.emplace(std::move(directory), spec_.task + "." + std::string(stream) + ".",
                       spec_.max_log_files, spec_.max_log_bytes);
  return Descriptor(ends[1]);
}

void Supervisor::fail(std::string_view at) {
  record_.error_number = errno;
  record_.failed_step = at;
}

void Supervisor::wait_for_work() {
  std::vector<pollfd> watched;
  const auto watch = [&](const Descriptor& file) {
    watched.push_back({.fd = file.get(), .events = POLLIN, .revents = 0});
  };
  const auto is_ready = [&](const Descriptor& file) {
    return std::ranges::any_of(watched, [&](pollfd one) { return one.fd == file.get() && one.revents != 0; });
  };
  watch(child_signals_);
  watch(listener_);
  for (const Output& output : outputs_) {
    watch(output.pipe);
  }
  std::ranges::for_each(agents_, watch);
  commands_.for_each_socket(watch);
  if (poll(watched.data(), watched.size(), backstop_.patience_ms(patience_ms())) <= 0) return;

  if (is_ready(child_signals_)) read_all(child_signals_);
  for (Output& output : outputs_) {
    if (is_ready(output.pipe)) copy_some(output);
  }
  commands_.hang_up_if(is_ready);
  std::erase_if(agents_, [&](const Descriptor& agent) { return is_ready(agent) && !take_commands(agent); });
  if (is_ready(listener_)) accept_agents();
}

int Supervisor::patience_ms() const {
  if (!kill_at_) return -1;
  return static_cast<int>(std::clamp<int64_t>(*kill_at_ - monotonic_ms(), 0, INT_MAX));
}

// False if there was nothing to copy.
bool Supervisor::copy_some(Output& output) {
  if (!output.pipe || !output.files) return false;
  std::array<char, copy_bytes> buffer;
  const ssize_t count = read(output.pipe.get(), buffer.data(), buffer.size());
  if (count == 0) output.pipe = {};
  if (count <= 0) return false;
  output.files->append({buffer.data(), static_cast<size_t>(count)});
  return true;
}

void Supervisor::accept_agents() {
  while (Descriptor agent{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    send_record(agent);
    // An agent may have sent a stop and died since.
    if (!take_commands(agent)) continue;
    if (agents_.size() == max_agents) agents_.erase(agents_.begin());
    agents_.push_back(std::move(agent));
  }
}

void Supervisor::send_record(const Descriptor& agent) const {
  const std::string text = format_record(record_);
  send(agent.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

// False once the agent has hung up.
bool Supervisor::take_commands(const Descriptor& agent) {
  while (std::optional<Message> message = receive_message(agent)) {
    obey(*std::move(message));
  }
  return errno == EAGAIN;
}

void Supervisor::obey(Message message) {
  if (!main_lives_) return;
  const auto command = decode<Command>(message.text);
  const auto task = static_cast<pid_t>(record_.pid);
  if (command.verb == Command::signal_verb) {
    kill(task, static_cast<int>(command.signal));
  } else if (command.verb == Command::stop_verb) {
    if (!kill_at_) ask_to_stop(static_cast<int>(command.signal));
    kill_at_ = std::min(kill_at_.value_or(INT64_MAX), monotonic_ms() + command.timeout_ms);
  } else if (command.verb == Command::exec_verb && message.files.size() == 2 && backstop_.allows_start()) {
    commands_.start(spec_, task, decode<ExecRequest>(read_all(message.files[0])),
                    std::move(message.files[1]));
  }
}

void Supervisor::ask_to_stop(int signal_number) {
  if (!spec_.stop_socket.empty()) stop_connection_ = send_to_socket(spec_.stop_socket, spec_.stop_request);
  if (!stop_connection_) kill(static_cast<pid_t>(record_.pid), signal_number);
}

// False once no process is left.
bool Supervisor::reap() {
  while (true) {
    siginfo_t child{};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
    if (child.si_pid == 0) return true;
    const int signal_number = child.si_code == CLD_EXITED ? 0 : child.si_status;
    const int exit_code = signal_number == 0 ? child.si_status : signalled_exit_base + signal_number;
    if (main_lives_ && child.si_pid == record_.pid) note_exit(signal_number, exit_code);
    commands_.note_exit(child.si_pid, exit_code);
    waitpid(child.si_pid, nullptr, __WALL);
  }
}

void Supervisor::note_exit(int signal_number, int exit_code) {
  kill(-static_cast<pid_t>(record_.pid), SIGKILL);  // Its group, while the number cannot yet be reused.
  record_.signal = signal_number;
  record_.exit_code = exit_code;
  record_.out_of_memory = exit_code != 0 && !kill_at_ && counts_oom_kills(spec_.oom_counter) ? 1 : 0;
  main_lives_ = false;
  keeps_init_alive_ = {};
  kill_at_ = monotonic_ms();
}

void Supervisor::kill_tree() const {
  if (!spec_.kill_switch.empty()) write_setting(spec_.kill_switch, "1");
  if (main_lives_) kill(-static_cast<pid_t>(record_.pid), SIGKILL);
  for (const Process& process : descendants_of({getpid()}, list_processes())) {
    kill_process(process);
  }
}

void Supervisor::finish() {
  for (Output& output : outputs_) {
    int copies = 0;
    while (copies < max_final_copies && copy_some(output)) {
      ++copies;
    }
  }
  record_.finished_at = wall_clock_nanos();
  write_record(record_file_, record_);
  std::ranges::for_each(agents_, [this](const Descriptor& agent) { send_record(agent); });
  accept_agents();

  // The agent need not wait for this: it stores the result itself before it acts on it.
  fdatasync(record_file_.get());
  fsync(open_directory(spec_.record_path.substr(0, spec_.record_path.rfind('/'))).get());
}

}  // namespace berth::shim
