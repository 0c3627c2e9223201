#include <thread>

#include "cli/child_process.hpp"
#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "cli/variable_input.hpp"
#include "net/system_random.hpp"

namespace berth::cli {
namespace {

// Less than the shortest TTL, which is how long the server waits beyond the TTL.
constexpr Duration lost_lock_grace = 5s;

Instant monotonic_now() {
  return std::chrono::steady_clock::now();
}

struct LockOptions {
  Variable variable;
  std::vector<std::string> command;
  int64_t max_retries = 0;
  Duration backoff{};
};

Result<Duration> positive_duration(const Arguments& arguments, std::string_view flag, Duration otherwise) {
  if (!arguments.given(flag)) return otherwise;
  const Result<Duration> length = parse_duration(arguments.text(flag));
  if (!length) return length.error().within(fmt::format("-{}", flag));
  if (*length < 0s) return invalid("-{} cannot be negative", flag);
  return *length == 0s ? otherwise : *length;
}

Result<LockOptions> lock_options(Session& session) {
  const Arguments& arguments = session.arguments();
  const std::span<const std::string> words = arguments.positional();
  const size_t naming = !words[0].starts_with('@') && words[1].starts_with('@') ? 2 : 1;
  if (naming == words.size()) return invalid("the command to run is missing");
  Result<Variable> variable = variable_from_words(words.first(naming), "", read_variable_source);
  if (!variable) return variable.error();

  const Result<Duration> ttl = positive_duration(arguments, "ttl", default_lock_ttl);
  const Result<Duration> delay = positive_duration(arguments, "delay", default_lock_delay);
  const Result<Duration> backoff = positive_duration(arguments, "backoff", 1s);
  for (const Result<Duration>* length : {&ttl, &delay, &backoff}) {
    if (!*length) return length->error();
  }
  const auto retries = arguments.integer("max-retry");
  if (!retries) return retries.error();
  // With an ID of our own, asking again after a lost answer does not lock us out.
  variable->lock = VariableLock{net::SystemRandom().uuid(), {*ttl}, {*delay}};
  if (Status valid = check_variable(*variable); !valid) return valid.error();

  std::vector<std::string> command(words.begin() + static_cast<ptrdiff_t>(naming), words.end());
  if (arguments.on("shell", true)) {
    const std::string shell = session.console().variable("SHELL");
    command = {shell.empty() ? "/bin/sh" : shell, "-c", join(command, " ")};
  }
  return LockOptions{*std::move(variable), std::move(command), retries->value_or(5), *backoff};
}

bool is_worth_retrying(const Error& error) {
  return error.kind == ErrorKind::unavailable || error.kind == ErrorKind::internal;
}

class LockHolder {
 public:
  LockHolder(Session& session, LockOptions options)
      : options_(std::move(options)),
        ttl_(options_.variable.lock->ttl.length),
        api_(session.new_connection(std::min<Duration>(ttl_ / 5, usual_patience))
                 .in_namespace(options_.variable.namespace_)),
        patient_api_(session.api().in_namespace(options_.variable.namespace_)) {}

  // False if another has it and `wait` is off.
  Result<bool> acquire(bool wait) {
    for (int64_t failures = 0;;) {
      const Status taken = ask("lock-acquire", options_.variable);
      if (taken) return true;
      if (taken.error().kind == ErrorKind::conflict) {
        if (!wait) return false;
        failures = 0;
        await_change();
      } else if (is_worth_retrying(taken.error()) && failures++ < options_.max_retries) {
        std::this_thread::sleep_for(options_.backoff);
      } else {
        return taken.error();
      }
    }
  }

  // Renews the lock until the command ends, and returns its exit code. Stops it if the lock may be lost.
  Result<int> run(ChildProcess& child) {
    if (Status started = child.start(options_.command); !started) return started.error();
    for (int64_t failures = 0;;) {
      const Duration pause = failures == 0 ? ttl_ / 3 : std::min(options_.backoff, ttl_ / 5);
      if (const std::optional<int> code = child.wait(pause)) return *code;
      const Status renewed = ask("lock-renew", {.lock = options_.variable.lock});
      failures = renewed ? 0 : failures + 1;
      if (renewed || (is_worth_retrying(renewed.error()) && failures <= options_.max_retries &&
                      monotonic_now() < confirmed_at_ + ttl_)) {
        continue;
      }
      child.stop();
      return renewed.error().within("the lock could not be renewed, so the command was stopped");
    }
  }

  Status release() {
    Status released = ask("lock-release", {.lock = options_.variable.lock});
    if (released || released.error().kind != ErrorKind::conflict) return released;
    return invalid("the lock was lost while the command ran");
  }

 private:
  Status ask(std::string_view operation, const Variable& body) {
    const Instant asked_at = monotonic_now();
    const Result<Reply> reply =
        api_.put(variable_target(options_.variable.path).with_flag(operation, true), to_json(body));
    if (!reply) return reply.error();
    confirmed_at_ = asked_at;
    return {};
  }

  void await_change() const {
    const Target target = variable_target(options_.variable.path);
    const Result<Variable> stored = decode<Variable>(patient_api_.get(target));
    if (stored && !stored->lock) return;
    if (stored &&
        patient_api_.get(target.with("index", std::to_string(stored->modify_index)).with("wait", "30s")))
      return;
    std::this_thread::sleep_for(options_.backoff);
  }

  LockOptions options_;
  Duration ttl_;
  Api api_;
  Api patient_api_;
  Instant confirmed_at_;
};

Result<int> run_under_lock(Session& session) {
  Result<LockOptions> options = lock_options(session);
  if (!options) return options.error();
  const auto tell = [&, path = quote(options->variable.path)](std::string_view news) {
    if (session.arguments().on("verbose"))
      session.output().warn(fmt::format("{} the lock on {}", news, path));
  };
  LockHolder holder(session, *std::move(options));
  tell("Asking for");
  const Result<bool> held = holder.acquire(!session.arguments().on("early-return"));
  if (!held) return held.error();
  tell(*held ? "Holding" : "Another holds");
  if (!*held) return exit_success;

  ChildProcess child(lost_lock_grace);
  Result<int> code = holder.run(child);
  const Status released = holder.release();
  if (!code) return code;
  if (!released) return released.error().within("cannot release the lock");
  tell("Released");
  if (*code != 0) return failure("the command ended with exit status {}", *code);
  return exit_success;
}

}  // namespace

std::vector<Command> variable_lock_commands() {
  return {with_session(
      run_under_lock,
      {.name = "var lock",
       .operands = "[path] [@file] <command>...",
       .min_operands = 2,
       .max_operands = any_number,
       .summary = "Run a command while holding a variable's lock",
       .description = "Waits for the lock, runs the command, and releases the lock when that ends. If the "
                      "lock cannot be renewed, "
                      "the command gets SIGTERM, and SIGKILL five seconds later. The exit code is 1 if the "
                      "command fails.",
       .flags = {{"ttl", "duration",
                  "How long the lock lasts without a renewal, from 10s to 24h. Default: 15s."},
                 {"delay", "duration",
                  "How long a lock that has lapsed stays out of others' reach. Default: 15s."},
                 {"max-retry", "number", "How often to ask again when the server fails. Default: 5."},
                 {"backoff", "duration", "The pause before asking again. Default: 1s."},
                 {"early-return", "", "If another holds the lock, exit with 0 and run nothing."},
                 {"shell", "", "Run the command with $SHELL or /bin/sh. On, unless -shell=false."},
                 {"verbose", "", "Tell of each step, on standard error."}},
       .examples = {"berth var lock locks/backup ./backup.sh"},
       .flag_order = FlagOrder::before_operands})};
}

}  // namespace berth::cli
