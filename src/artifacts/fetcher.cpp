#include "artifacts/fetcher.hpp"

#include <csignal>
#include <optional>
#include <thread>
#include <utility>

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "artifacts/delivery.hpp"
#include "artifacts/order.hpp"
#include "artifacts/sandbox.hpp"
#include "drivers/accounts.hpp"
#include "host/program.hpp"
#include "model/artifact_source.hpp"
#include "shim/descriptor.hpp"

namespace berth::artifacts {
namespace {

using client::Fetched;

class Fetcher final : public client::Artifacts {
 public:
  Fetcher(Settings settings, StringMap env, Executor& executor, Poller& poller)
      : settings_(std::move(settings)), env_(std::move(env)), executor_(executor), poller_(poller) {}

  Subscription fetch(client::ArtifactRequest request, std::function<void(Result<Fetched>)> done) override {
    const Result<ArtifactSource> source = parse_artifact_source(request.source, request.options);
    // A download times itself, so that its limit does not count the unpacking.
    const bool is_timed = source && source->is_git && settings_.git_timeout > 0s;
    // This path leads to the running program even after an upgrade has replaced its file.
    host::Program program{.argv = {"/proc/self/exe", std::string(fetch_command)},
                          .env = env_,
                          .input = write_order({std::move(request), settings_}),
                          .timeout = is_timed ? settings_.git_timeout : Duration::max()};
    const Duration timeout = program.timeout;
    return host::run_program(
        executor_, poller_, std::move(program),
        [timeout, done = std::move(done)](const Result<host::ProgramEnd>& end) {
          if (!end && end.error().kind == ErrorKind::unavailable) {
            return done(
                failure("it took longer than this node's git_timeout of {}", format_duration(timeout)));
          }
          if (!end) return done(failure("{}", end.error().message));
          if (end->succeeded())
            return done(end->output == in_memory_answer ? Fetched::in_memory : Fetched::on_disk);
          done(
              failure("{}", end->output.empty() ? "the download ended with " + end->problem() : end->output));
        });
  }

 private:
  Settings settings_;
  StringMap env_;
  Executor& executor_;
  Poller& poller_;
};

// A killed agent's successor fetches again, and must not meet this process or its git at work.
void end_with_the_agent() {
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) <= 0) {
    }
    kill(getpgrp() == getpid() ? 0 : getpid(), SIGKILL);
  }).detach();
}

Result<Fetched> obey(std::string_view input) {
  const Result<Order> order = read_order(input);
  if (!order) return invalid("this command is for the agent's own use\n");
  // The user is looked up first, since a directory service is out of the sandbox's reach.
  const Result<std::optional<Owner>> owner = find_owner(order->request.owner);
  if (!owner) return owner.error();
  if (order->settings.isolate) {
    if (const Status confined = enter_sandbox(order->request.alloc_root, order->settings.extra_paths);
        !confined)
      return confined.error();
  }
  end_with_the_agent();
  return deliver(*order, *owner);
}

}  // namespace

std::unique_ptr<client::Artifacts> make_fetcher(Settings settings, Executor& executor, Poller& poller) {
  StringMap own = host::agent_environment();
  StringMap env{{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"HOME", own["HOME"]}};
  if (env["HOME"].empty()) {
    const Result<drivers::Account> account = drivers::find_account(std::to_string(geteuid()));
    env["HOME"] = account ? account->home : "/";
  }
  for (const std::string& name : settings.inherited_variables) {
    if (!own[name].empty()) env[name] = own[name];
  }
  return std::make_unique<Fetcher>(std::move(settings), std::move(env), executor, poller);
}

void run_fetch_process() {
  umask(022);
  const Result<Fetched> fetched = obey(shim::read_all(shim::Descriptor(dup(STDIN_FILENO))));
  const std::string_view answer = !fetched                         ? std::string_view(fetched.error().message)
                                  : *fetched == Fetched::in_memory ? in_memory_answer
                                                                   : "";
  shim::write_all(shim::Descriptor(dup(STDOUT_FILENO)), answer);
  _exit(fetched ? 0 : 1);
}

}  // namespace berth::artifacts
