#include "drivers/raw_exec.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/json.hpp"
#include "host/cgroups.hpp"
#include "net/event_loop.hpp"
#include "net/system_random.hpp"
#include "shim/processes.hpp"
#include "shim/record.hpp"
#include "support/scratch_directory.hpp"

// The real shim, with real processes.
namespace berth::drivers {
namespace {

namespace fs = std::filesystem;
using Kind = RunEnd::Kind;

// Writes the numbers of a child, of one in another session, and of an orphan with no environment.
constexpr std::string_view tree = R"(
  sleep 600 & echo $! >> pids
  setsid sleep 600 & echo $! >> pids
  (setsid sh -c 'env -i sleep 600 & echo $! >> pids; wait' &)
  while [ $(wc -l < pids) -lt 3 ]; do sleep 0.01; done
  echo $$ >> pids; echo $PPID > shim; echo ready
)";

// The parameter is where cgroups are mounted. A machine with version 1 may offer version 2 beside it.
class RawExec : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    fs::permissions(home_.path(), fs::perms::others_exec, fs::perm_options::add);
    fs::create_directories(home_ / "a/alloc/logs");
    fs::create_directories(home_ / "a/t/local");
    restart_agent();
  }

  void TearDown() override {
    if (run_ && !end_) {
      run_->stop(SIGKILL, 0s);
      wait_until([&] { return end_.has_value(); });
    }
    for (const char* hierarchy : {"", "freezer/", "systemd/", "unified/"}) {
      const std::string parent = fmt::format("/sys/fs/cgroup/{}{}", hierarchy, cgroup_parent_);
      wait_until([&] {
        rmdir((parent + "/shims.scope").c_str());
        return rmdir(parent.c_str()) == 0 || !fs::exists(parent);
      });
    }
  }

  void restart_agent(const std::string& boot_id = "boot") {
    run_.reset();
    const auto cgroups = host::open_cgroups(cgroup_parent_, GetParam());
    driver_ = *make_raw_exec(options_, {BERTH_SHIM, runs_dir_, boot_id, cgroups}, loop_, loop_);
  }

  RunCallbacks callbacks() {
    started_ = false;
    end_.reset();
    return {.started = [this](Timestamp) { started_ = true; },
            .ended = [this](RunEnd end) { end_ = std::move(end); }};
  }

  void start_config(const std::string& config) {
    launch_.run_id = random_.uuid();
    launch_.config.text = config;
    run_ = driver_->start(launch_, callbacks());
  }

  void start(const std::string& script, const std::string& more_config = "") {
    start_config(fmt::format(R"({{"command":"sh","args":["-c",{}]{}}})", to_json(script), more_config));
  }

  void start_tree(std::string_view then) {
    start(fmt::format("{}{}", tree, then));
    wait_until([&] { return output().starts_with("ready\n"); });
  }

  void adopt() { run_ = driver_->adopt(launch_.run_id, callbacks()); }

  void wait_until(const std::function<bool()>& condition) {
    for (const Instant limit = loop_.now() + 60s; !condition();) {
      ASSERT_LT(loop_.now(), limit);
      const Subscription pause = loop_.after(2ms, [this] { loop_.stop(); });
      loop_.run();
    }
  }

  RunEnd end() {
    wait_until([&] { return end_.has_value(); });
    return end_.value_or(RunEnd{.problem = "it did not end"});
  }

  std::string output(const std::string& stream = "stdout") {
    return shim::read_file(home_ / ("a/alloc/logs/t." + stream + ".0"));
  }
  std::string record_path() const { return fmt::format("{}/{}.run", runs_dir_, launch_.run_id); }

  int count_alive(const std::string& file = "pids") {
    const std::string listing = shim::read_file(home_ / ("a/t/" + file));
    return static_cast<int>(std::ranges::count_if(split(listing, '\n'), [](std::string_view pid) {
      const auto process = shim::find_process(static_cast<int>(parse_integer(pid).value_or(0)));
      return process && !process->dead;
    }));
  }

  void kill_shim() {
    ASSERT_EQ(kill(std::stoi(shim::read_file(home_ / "a/t/shim")), SIGKILL), 0);
    wait_until([&] { return count_alive("shim") == 0; });
  }

  testing::ScratchDirectory home_;
  // Longer than a socket's path may be.
  std::string runs_dir_ = home_ / std::string(120, 'r');
  std::string cgroup_parent_ = fs::path(home_.path()).filename();
  net::EventLoop loop_;
  net::SystemRandom random_;
  RawExecOptions options_{.enabled = true};
  Launch launch_{.task = "t", .host_env = {{"PATH", "/usr/bin:/bin"}}, .alloc_root = home_ / "a"};
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<drivers::Run> run_;
  bool started_ = false;
  std::optional<RunEnd> end_;
};

INSTANTIATE_TEST_SUITE_P(Cgroups, RawExec,
                         ::testing::Values("/nowhere", "/sys/fs/cgroup", "/sys/fs/cgroup/unified"));

TEST_P(RawExec, TaskStartsCleanAndItsExitIsKeptUntilForgotten) {
  launch_.env = {{"KEPT", "1"}, {"MY_TOKEN", "2"}};
  start(R"(echo $KEPT$MY_TOKEN $(pwd) $(cat /proc/self/oom_score_adj); ls /proc/self/fd | xargs
           grep -E '^Sig(Blk|Ign)' /proc/self/status | tr -d '0\t\n'; echo oops >&2; exit 42)",
        R"(,"denied_envvars":["*_TOKEN"],"work_dir":"/usr","oom_score_adj":999)");
  EXPECT_EQ(end().exit_code, 42);
  EXPECT_EQ(output(), "1 /usr 999\n0 1 2 3\nSigBlk:SigIgn:");
  EXPECT_EQ(output("stderr"), "oops\n");

  restart_agent();
  EXPECT_EQ(driver_->known_runs(), std::vector{launch_.run_id});
  adopt();
  EXPECT_EQ(end().exit_code, 42);
  EXPECT_TRUE(started_);
  driver_->forget(launch_.run_id);
  wait_until([&] { return driver_->known_runs().empty(); });
  adopt();
  EXPECT_EQ(end().kind, Kind::never_launched);
}

TEST_P(RawExec, ExitOfTheMainProcessEndsTheTree) {
  start_tree("");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_EQ(count_alive(), 0);
}

TEST_P(RawExec, StopIsCarriedOutWithNoAgent) {
  start_tree("trap 'echo asked' USR1; trap 'echo hup' HUP; echo armed; while :; do sleep 0.01; done");
  wait_until([&] { return output() == "ready\narmed\n"; });
  restart_agent();
  adopt();
  run_->signal(SIGHUP);
  run_->stop(SIGUSR1, 1h);
  wait_until([&] { return output() == "ready\narmed\nhup\nasked\n"; });
  EXPECT_EQ(count_alive(), 4);
  run_->stop(SIGUSR1, 100ms);
  restart_agent();
  wait_until([&] { return count_alive() == 0; });
  adopt();
  EXPECT_EQ(end().signal, SIGKILL);
  EXPECT_EQ(output(), "ready\narmed\nhup\nasked\n");
}

TEST_P(RawExec, StopBeforeTheStartIsNotLost) {
  start_config(R"({"command":"sleep","args":[600]})");
  run_->stop(SIGTERM, 1h);
  EXPECT_EQ(end().exit_code, 128 + SIGTERM);
}

TEST_P(RawExec, TreeOfAKilledShimDiesBeforeTheEndIsTold) {
  start_tree("exec sleep 600");
  kill_shim();
  EXPECT_EQ(end().kind, Kind::vanished);
  EXPECT_EQ(count_alive(), 0);
}

TEST_P(RawExec, CgroupCatchesWhatHasShedEveryOtherTrace) {
  const std::string mount_point = GetParam();
  if (!fs::exists(mount_point + "/" + cgroup_parent_) &&
      !fs::exists(mount_point + "/freezer/" + cgroup_parent_)) {
    GTEST_SKIP() << "needs writable cgroups";
  }
  start_tree("(env -i setsid sleep 600 & echo $! >> pids); echo more; exec sleep 600");
  wait_until([&] { return output() == "ready\nmore\n"; });
  const int shim_pid = std::stoi(shim::read_file(home_ / "a/t/shim"));
  EXPECT_NE(shim::read_file(fmt::format("/proc/{}/cgroup", shim_pid)).find("/shims.scope"),
            std::string::npos);
  kill_shim();
  EXPECT_EQ(end().kind, Kind::vanished);
  EXPECT_EQ(count_alive(), 0);
}

TEST_P(RawExec, ZeroedRecordIsContained) {
  start_tree("exec sleep 600");
  restart_agent();
  kill_shim();
  fs::resize_file(record_path(), 0);
  fs::resize_file(record_path(), shim::record_bytes);
  adopt();
  EXPECT_EQ(end().problem, "the record of the run is damaged");
  EXPECT_EQ(count_alive(), 0);
}

TEST_P(RawExec, StrangerWithTheRecordedNumberIsLeftAlone) {
  start("echo $$ > pids; echo ready; exec sleep 600");
  wait_until([&] { return output() == "ready\n"; });
  const shim::RunRecord real = shim::parse_record(shim::read_file(record_path())).value();
  const auto same_number = [&](std::string boot_id, int64_t start_ticks) {
    return shim::RunRecord{.boot_id = std::move(boot_id), .pid = real.pid, .start_ticks = start_ticks};
  };
  for (const auto& record :
       {same_number("boot", real.start_ticks - 1), same_number("earlier", real.start_ticks)}) {
    home_.write(std::string(120, 'r') + "/old.run", shim::format_record(record));
    bool ended = false;
    const auto old =
        driver_->adopt("old", {.started = nullptr, .ended = [&](const RunEnd&) { ended = true; }});
    wait_until([&] { return ended; });
    EXPECT_EQ(count_alive(), 1);
  }
}

TEST_P(RawExec, FailedStartsSayWhy) {
  home_.write("a/t/text", "not a program");
  const std::pair<std::string, std::string> cases[] = {
      {R"({"command":"no-such-program"})", "on its PATH"},
      {R"({"command":"/no/such"})", R"(cannot run "/no/such": no such file)"},
      {R"({"command":"text"})", "exec format error"},
      {R"({"command":"true","work_dir":"/no/such"})", "cannot enter the working directory"},
      {R"({"command":"true","args":["a\u0000b"]})", "NUL byte"},
      {R"({"command":"true","cgroup_v2_override":"/no/such"})", "cannot join"},
  };
  for (const auto& [config, expected] : cases) {
    start_config(config);
    const RunEnd result = end();
    EXPECT_TRUE(result.kind == Kind::failed_to_start && !result.may_heal && !started_) << config;
    EXPECT_NE(result.problem.find(expected), std::string::npos) << result.problem;
  }
}

TEST_P(RawExec, TasksOwnFilesComeBeforeThePath) {
  home_.write("a/t/local/true", "#!/bin/sh\necho mine\n");
  start_config(R"({"command":"true"})");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_EQ(output(), "mine\n");
}

TEST_P(RawExec, DisabledLogsLeaveNoFiles) {
  launch_.logs.disabled = true;
  start("echo lost");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_TRUE(fs::is_empty(home_ / "a/alloc/logs"));
}

TEST_P(RawExec, RunsAsTheUserUnlessThatIsDenied) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  launch_.user = "nobody";
  start("echo $USER $(id -u) $(id -G) > /dev/stdout");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_EQ(output(), "nobody 65534 65534\n");

  options_.denied_host_gids = "1, 65000-65535";
  restart_agent();
  start("true");
  EXPECT_NE(end().problem.find("denied_host_gids"), std::string::npos);
}

TEST_P(RawExec, FullDiskDoesNotHoldUpTheTask) {
  const std::string logs = home_ / "a/alloc/logs";
  if (mount("tmpfs", logs.c_str(), "tmpfs", 0, "size=64k") != 0) GTEST_SKIP() << "cannot mount";
  start("head -c 5000000 /dev/zero");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_EQ(output().size(), 65536U);
  umount2(logs.c_str(), MNT_DETACH);
}

}  // namespace
}  // namespace berth::drivers
