// Runs seeds of the simulation, each in a process of its own, so that a crash or a busy loop fails only that
// seed.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <thread>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "ordeal.hpp"

namespace berth::sim {
namespace {

constexpr std::string_view usage = R"(usage: berth-sim [OPTION...]

  --seeds N      how many to run (default 100, or 1 with --first)
  --first SEED   the first of them (default 1)
  --course NAME  cluster    3 servers and 5 clients (the default)
                 single     1 server and 2 to 4 clients
                 unleased   the same, with clients that keep no leases
                 restoring  1 server, which is restored from old snapshots
  --jobs N       how many at a time (default: one for each core)
  --keep-going   go on after a failure, and show no traces
  --trace        print all that happens in the first seed
)";

constexpr rlim_t most_cpu_seconds = 120;
constexpr size_t trace_lines_shown = 60;

struct Options {
  Course course = Course::cluster;
  int64_t first = 1;
  int64_t seeds = 100;
  int64_t jobs = std::max(std::thread::hardware_concurrency(), 1U);
  bool keeps_going = false;
  bool traces = false;
};

Result<Options> parse_options(std::span<char*> words) {
  Options options;
  std::optional<int64_t> seeds;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string_view flag = words[at];
    if (flag == "--trace" || flag == "--keep-going") {
      (flag == "--trace" ? options.traces : options.keeps_going) = true;
      continue;
    }
    if (flag != "--course" && flag != "--seeds" && flag != "--first" && flag != "--jobs")
      return invalid("unknown option {}", quote(flag));
    const std::string_view value = ++at < words.size() ? words[at] : "";
    if (flag == "--course") {
      const std::optional<Course> course = parse_enum<Course>(value);
      if (!course) return invalid("there is no course {}", quote(value));
      options.course = *course;
      continue;
    }
    const int64_t number = parse_integer(value).value_or(0);
    if (number < 1 || number > 1'000'000'000'000'000'000)
      return invalid("{} takes a number from 1 to 10^18, not {}", flag, quote(value));
    if (flag == "--jobs") options.jobs = number;
    if (flag == "--seeds") seeds = number;
    if (flag == "--first") {
      options.first = number;
      options.seeds = 1;
    }
  }
  options.seeds = seeds.value_or(options.seeds);
  return options;
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// A process that writes to a scratch file.
struct Child {
  int64_t seed = 0;
  File output{std::tmpfile(), std::fclose};

  pid_t start(const std::function<void(std::FILE*)>& work) const {
    BERTH_ASSERT(output != nullptr);
    std::fflush(stdout);
    const pid_t pid = fork();
    BERTH_ASSERT(pid >= 0);
    if (pid > 0) return pid;
    const rlimit cpu{most_cpu_seconds, most_cpu_seconds};
    setrlimit(RLIMIT_CPU, &cpu);
    work(output.get());
    std::fflush(output.get());
    _exit(0);
  }

  std::string read() const {
    std::string text(static_cast<size_t>(lseek(fileno(output.get()), 0, SEEK_END)), '\0');
    BERTH_ASSERT(pread(fileno(output.get()), text.data(), text.size(), 0) == std::ssize(text));
    return text;
  }
};

// Line by line, so that a crash loses none.
Outcome trace(Course course, int64_t seed, std::FILE* out) {
  return run_ordeal(course, seed, [out](const std::string& line) {
    fmt::print(out, "{}\n", line);
    std::fflush(out);
  });
}

void show_end_of_trace(Course course, int64_t seed) {
  const Child child;
  waitpid(child.start([&](std::FILE* out) { trace(course, seed, out); }), nullptr, 0);
  const std::string text = child.read();
  const std::vector<std::string_view> lines = split(text, '\n');
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), trace_lines_shown))) {
    fmt::print("{}\n", line);
  }
  fmt::print("For all of it: ./dev sim --course {} --first {} --trace\n", to_string(course), seed);
}

class Campaign {
 public:
  explicit Campaign(const Options& options) : options_(options) {}

  bool run() {
    const auto began = std::chrono::steady_clock::now();
    for (int64_t seed = options_.first; seed < options_.first + options_.seeds; ++seed) {
      if (std::ssize(children_) == options_.jobs) collect();
      if (!failed_.empty() && !options_.keeps_going) break;
      Child child{seed};
      const pid_t pid = child.start(
          [&](std::FILE* out) { fmt::print(out, "{}", to_json(run_ordeal(options_.course, seed))); });
      children_.emplace(pid, std::move(child));
    }
    while (!children_.empty()) {
      collect();
    }
    const Duration took = std::chrono::steady_clock::now() - began;
    if (!failed_.empty() && !options_.keeps_going) show_end_of_trace(options_.course, failed_.front());
    if (failed_.empty() || options_.keeps_going) sum_up(took);
    fmt::print("{} passed, {} failed\n", passed_, failed_.size());
    return failed_.empty();
  }

 private:
  void collect() {
    int status = 0;
    rusage used{};
    const Child child = std::move(children_.extract(wait4(-1, &status, 0, &used)).mapped());
    for (const timeval& time : {used.ru_utime, used.ru_stime}) {
      cpu_time_ += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
    }
    const Result<Outcome> reported = from_json<Outcome>(child.read());
    const Outcome outcome =
        reported ? *reported : Outcome{{fmt::format("it crashed: {}", strsignal(WTERMSIG(status)))}};
    simulated_ += outcome.simulated;
    if (!outcome.violations.empty()) {
      fmt::print("FAIL seed {}: {}\n", child.seed, outcome.violations.front());
      return failed_.push_back(child.seed);
    }
    ++passed_;
    shortest_ = std::min(shortest_, outcome.simulated);
    longest_wait_ = std::max(longest_wait_, outcome.longest_wait);
    for (const auto& [path, times] : outcome.tally) {
      tally_[path] += times;
    }
  }

  void sum_up(Duration took) const {
    for (const auto& [path, times] : tally_) {
      fmt::print("{:9}  {}\n", times, path);
    }
    if (passed_ > 0)
      fmt::print("The shortest run lasted {} s. The longest wait after healing was {} s.\n", shortest_ / 1s,
                 longest_wait_ / 1s);
    fmt::print("{} simulated seconds in {:.1f} s: {} in a second, and {} in a second of one core.\n",
               simulated_ / 1s, std::chrono::duration<double>(took).count(), simulated_ / took,
               simulated_ / std::max<Duration>(cpu_time_, 1ns));
  }

  Options options_;
  std::map<pid_t, Child> children_;
  int64_t passed_ = 0;
  std::vector<int64_t> failed_;
  Duration simulated_{};
  Duration shortest_ = Duration::max();
  Duration longest_wait_{};
  Duration cpu_time_{};
  Tally tally_;
};

int run(std::span<char*> words) {
  if (std::ranges::any_of(words, [](std::string_view word) { return word == "--help" || word == "-h"; })) {
    fmt::print("{}", usage);
    return 0;
  }
  const Result<Options> options = parse_options(words);
  if (!options) {
    fmt::print(stderr, "berth-sim: {}\n{}", options.error().message, usage);
    return 2;
  }
  if (!options->traces) return Campaign(*options).run() ? 0 : 1;
  const Outcome outcome = trace(options->course, options->first, stdout);
  fmt::print("{}\n", outcome.violations.empty() ? "passed" : "FAIL: " + outcome.violations.front());
  return outcome.violations.empty() ? 0 : 1;
}

}  // namespace
}  // namespace berth::sim

int main(int argc, char** argv) {
  return berth::sim::run(std::span(argv, argc).subspan(1));
}
