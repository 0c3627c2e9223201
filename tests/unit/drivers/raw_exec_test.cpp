#include "drivers/raw_exec.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/text.hpp"
#include "shim/processes.hpp"
#include "shim/record.hpp"
#include "shim_fixture.hpp"

// The real shim, with real processes.
namespace berth::drivers {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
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
class RawExec : public ShimFixture, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    cgroup_mount_ = GetParam();
    ShimFixture::SetUp();
  }

  std::unique_ptr<Driver> make_driver(ShimHost host) override {
    return *make_raw_exec(options_, std::move(host), loop_, loop_);
  }

  void start_tree(std::string_view then) {
    start(fmt::format("{}{}", tree, then));
    wait_until([&] { return output().starts_with("ready\n"); });
  }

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

  RawExecOptions options_{.enabled = true};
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
      {R"({"command":"/bin/echo hi"})", "each of its arguments separately"},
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

TEST_P(RawExec, UsageCoversTheWholeTree) {
  start("sh -c 'text=$(yes | head -c 30000000); echo ready; sleep 600; echo $text'; exit");
  wait_until([&] { return output() == "ready\n"; });
  const Usage usage = measure();
  EXPECT_GT(usage.rss.value_or(0), 30'000'000);
  EXPECT_GT(usage.user_time.value_or(0s) + usage.system_time.value_or(0s), 0s);
}

TEST_P(RawExec, CommandHasTheTasksSurroundingsAndItsOwnStreams) {
  launch_.env = {{"KEPT", "1"}};
  start("exec sleep 600", R"(,"work_dir":"/usr")");
  const Transcript seen = exec({{"sh", "-c", "echo $KEPT $(pwd); cat >&2; exit 7"}}, "typed");
  EXPECT_EQ(seen.out, "1 /usr\n");
  EXPECT_EQ(seen.err, "typed");
  EXPECT_EQ(seen.exit_code, 7);
  EXPECT_EQ(output(), "");
  EXPECT_THAT(exec({{"no-such-program"}}).problem, HasSubstr(R"("no-such-program": no such file)"));
}

TEST_P(RawExec, CommandPassesMoreThanAPipeHolds) {
  start("exec sleep 600");
  const std::string input(3 << 20, 'x');
  EXPECT_TRUE(exec({{"cat"}}, input).out == input);
  EXPECT_EQ(exec({{"head", "-c", "3"}}, input).out, "xxx");
}

TEST_P(RawExec, CommandEndsThoughItsChildKeepsWriting) {
  start("exec sleep 600");
  EXPECT_EQ(exec({{"sh", "-c", "yes & exit 3"}}).exit_code, 3);
}

TEST_P(RawExec, HangingUpKillsTheCommandAndNotTheTask) {
  start("exec sleep 600");
  wait_until([&] { return started_; });
  auto command =
      run_->exec({{"sh", "-c", "sleep 600 & echo $! > new; echo $$ >> new; mv new pids; wait"}}, {});
  wait_until([&] { return count_alive() == 2; });
  command.reset();
  wait_until([&] { return count_alive() == 0; });
  EXPECT_EQ(exec({{"true"}}).exit_code, 0);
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
