#include "drivers/exec.hpp"

#include <csignal>
#include <filesystem>
#include <string>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mount.h>
#include <unistd.h>

#include "shim/processes.hpp"
#include "shim/record.hpp"
#include "shim_fixture.hpp"

namespace berth::drivers {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class Exec : public ShimFixture {
 protected:
  void SetUp() override {
    ShimFixture::SetUp();
    if (!driver_->fingerprint().detected) GTEST_SKIP() << driver_->fingerprint().health_description;
  }

  std::unique_ptr<Driver> make_driver(ShimHost host) override {
    return *make_exec(options_, std::move(host), loop_, loop_);
  }

  // What this run of the script printed.
  std::string run(const std::string& script, const std::string& more_config = "") {
    const size_t before = output().size();
    start(script, more_config);
    EXPECT_EQ(end().problem, "");
    return output().substr(before);
  }

  std::string open_directory(const std::string& name) {
    fs::create_directories(home_ / name);
    fs::permissions(home_ / name, fs::perms::all);
    return home_ / name;
  }

  IsolationOptions options_;
};

TEST_F(Exec, TaskIsNobodyWithNoPowerButLowPorts) {
  EXPECT_EQ(run("id -un; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status; cat /etc/shadow"),
            "nobody\nCapEff:\t0000000000000400\nNoNewPrivs:\t1\nSeccomp:\t2\n");
  EXPECT_EQ(run("unshare --user true || echo refused"), "refused\n");
}

TEST_F(Exec, EvenRootCannotChangeTheHost) {
  launch_.user = "root";
  EXPECT_EQ(run(R"(touch /etc/berth-test || echo etc
                   test -w /proc/sys/kernel/hostname || echo sysctl
                   chmod 666 /dev/null || echo mode
                   mknod /local/zero c 1 5 && { head -c1 /local/zero || echo device; }
                   mknod /dev/own c 1 5 && { head -c1 /dev/own || echo device; }
                   mount -t tmpfs none /local || echo mount
                   ls /proc/1/root/ || echo init)"),
            "etc\nsysctl\nmode\ndevice\ndevice\nmount\ninit\n");
}

// The node's mounts name other allocations, and that name is all that guards some secrets.
TEST_F(Exec, InitShowsNothingOfTheHost) {
  EXPECT_EQ(run("wc -l </proc/1/mountinfo; grep ^CapPrm /proc/1/status"), "0\nCapPrm:\t0000000000000000\n");

  options_.allow_caps = {"sys_ptrace", "dac_override"};
  restart_agent();
  launch_.user = "root";
  EXPECT_EQ(run("for d in root root/.. cwd; do ls -A /proc/1/$d/ && echo empty; done",
                R"(,"cap_add":["sys_ptrace"])"),
            "empty\nempty\nempty\n");
}

TEST_F(Exec, NamespacesAreItsOwnUnlessItAsksForTheHosts) {
  const std::string host = fs::read_symlink("/proc/self/ns/pid").string() + "\n" +
                           fs::read_symlink("/proc/self/ns/ipc").string() + "\n";
  const std::string script = "readlink /proc/self/ns/pid /proc/self/ns/ipc";
  EXPECT_EQ(run(script, R"(,"pid_mode":"host","ipc_mode":"host")"), host);
  const std::string own = run(script);
  EXPECT_THAT(own, Not(HasSubstr(fs::read_symlink("/proc/self/ns/pid").string())));
  EXPECT_THAT(own, Not(HasSubstr(fs::read_symlink("/proc/self/ns/ipc").string())));
  EXPECT_EQ(run("echo /proc/[0-9]*"), "/proc/1 /proc/2\n");
}

TEST_F(Exec, SignalWorksOnATaskThatHandlesNone) {
  start_config(R"({"command":"sleep","args":[600]})");
  run_->stop(SIGINT, 1h);
  EXPECT_EQ(end().signal, SIGINT);
}

TEST_F(Exec, TaskDiesWithItsShim) {
  start("exec sleep 600");
  wait_until([&] { return started_; });
  const auto pid = static_cast<int>(shim::parse_record(shim::read_file(record_path())).value().pid);
  const int shim_pid = shim::find_process(pid).value().parent;
  restart_agent();
  kill(shim_pid, SIGKILL);
  wait_until([&] { return shim::find_process(pid).value_or(shim::Process{.dead = true}).dead; });
  adopt();
  EXPECT_EQ(end().kind, RunEnd::Kind::vanished);
}

TEST_F(Exec, VolumesMountAnywhereAndLeaveNothingOnTheHost) {
  launch_.mounts = {{.host_path = open_directory("rw"), .task_path = "/etc/app/../app/data/"},
                    {.host_path = open_directory("ro"), .task_path = "/srv", .read_only = true}};
  home_.write("ro/tool", "#!/bin/sh\necho tool\n");
  fs::permissions(home_ / "ro/tool", fs::perms::all);
  EXPECT_EQ(run("touch /etc/app/data/a; touch /srv/b || echo refused; grep -c ^root: /etc/passwd"),
            "refused\n1\n");
  EXPECT_TRUE(fs::exists(home_ / "rw/a"));
  EXPECT_THAT(shim::read_file("/proc/self/mountinfo"), Not(HasSubstr(home_.path())));

  start_config(R"({"command":"tool"})");
  EXPECT_EQ(end().exit_code, 0);
  EXPECT_THAT(output(), HasSubstr("tool\n"));
}

TEST_F(Exec, TasksOwnFilesShowOverLentOnes) {
  fs::create_directories(home_ / "a/t/etc");
  home_.write("a/t/etc/app.conf", "own\n");
  home_.write("resolv.conf", "nameserver 127.0.0.9\n");
  launch_.network = {.hostname = "inner", .resolv_conf = home_ / "resolv.conf"};
  EXPECT_EQ(run("cat /etc/app.conf /etc/resolv.conf; uname -n; grep -c ^root: /etc/passwd"),
            "own\nnameserver 127.0.0.9\ninner\n1\n");
}

TEST_F(Exec, LinkInTheRootDoesNotLeadAMountOut) {
  fs::create_directory_symlink(open_directory("outside"), home_ / "a/t/data");
  launch_.mounts = {{.host_path = open_directory("volume"), .task_path = "/data/deep"}};
  start("true");
  EXPECT_THAT(end().problem, HasSubstr(R"(cannot mount "/data/deep")"));
  EXPECT_TRUE(fs::is_empty(home_ / "outside"));
}

TEST_F(Exec, TaskHoldsNoMountThatItWasNotGiven) {
  const std::string other = open_directory("other");
  ASSERT_EQ(mount("others-volume", other.c_str(), "tmpfs", 0, nullptr), 0);
  EXPECT_EQ(run("grep -c others-volume /proc/self/mountinfo"), "0\n");
  umount2(other.c_str(), MNT_DETACH);
}

TEST_F(Exec, MountsPropagateAsTheVolumeSays) {
  const std::string volume = open_directory("volume");
  ASSERT_EQ(mount("tmpfs", volume.c_str(), "tmpfs", 0, nullptr), 0);
  mount(nullptr, volume.c_str(), nullptr, MS_SHARED, nullptr);
  const std::string later = open_directory("volume/later");
  launch_.mounts = {
      {.host_path = volume, .task_path = "/fixed"},
      {.host_path = volume, .task_path = "/follows", .propagation = Mount::Propagation::host_to_task}};
  start("exec sleep 600");
  wait_until([&] { return started_; });
  mount("tmpfs", later.c_str(), "tmpfs", 0, nullptr);
  home_.write("volume/later/file", "");
  EXPECT_EQ(exec({{"sh", "-c", "ls /*/later/file"}}).out, "/follows/later/file\n");
  umount2(volume.c_str(), MNT_DETACH);
}

TEST_F(Exec, CommandIsAsConfinedAsTheTask) {
  for (const bool no_pivot_root : {false, true}) {
    options_.no_pivot_root = no_pivot_root;
    restart_agent();
    const std::string script =
        "ls /; id; readlink /proc/self/ns/*; cat /proc/self/cgroup; grep -E '^(Cap|Seccomp)' "
        "/proc/self/status";
    start(fmt::format("({}) > /local/new; mv /local/new /local/{}; exec sleep 600", script, no_pivot_root));
    const std::string own = home_ / fmt::format("a/t/local/{}", no_pivot_root);
    wait_until([&] { return fs::exists(own); });
    EXPECT_EQ(exec({{"sh", "-c", script}}).out, shim::read_file(own));
    run_->stop(SIGKILL, 0s);
    end();
  }
}

TEST_F(Exec, CommandGetsATerminalOfTheSandbox) {
  start("exec sleep 600");
  const Transcript seen =
      exec({.args = {"sh", "-c", "read line; tty; stty size; cat; exit 4"}, .terminal = true}, "\n");
  EXPECT_EQ(seen.out, "\r\n/dev/pts/0\r\n24 100\r\n");
  EXPECT_EQ(seen.exit_code, 4);
}

TEST_F(Exec, MemoryMaxIsTheLimitWhereItIsSet) {
  const std::string script = "exec dd if=/dev/zero of=/dev/null bs=64M count=1";
  for (const auto& [memory_max, is_killed] : {std::pair{0, true}, {48, true}, {128, false}, {-1, false}}) {
    launch_.limits = {.memory_mb = 32, .memory_max_mb = memory_max};
    start(script);
    EXPECT_EQ(end().out_of_memory, is_killed) << memory_max;
    EXPECT_EQ(end().exit_code, is_killed ? 137 : 0) << memory_max;
  }
  start("kill -9 $$");
  EXPECT_FALSE(end().out_of_memory);
}

TEST_F(Exec, FailedStartsSayWhy) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"command":"no-such-program"})", R"("no-such-program": no such file)"},
      {R"({"command":"true","pid_mode":"own"})", R"(config.pid_mode must be "private" or "host")"},
      {R"({"command":"true","cap_add":["sys_admin"]})", "sys_admin, which this node's allow_caps"},
      {R"({"command":"true","work_dir":"/var/log"})", "cannot enter the working directory"},
  };
  for (const auto& [config, expected] : cases) {
    start_config(config);
    EXPECT_TRUE(end().kind == RunEnd::Kind::failed_to_start && !end().may_heal) << config;
    EXPECT_THAT(end().problem, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace berth::drivers
