#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "drivers/raw_exec.hpp"
#include "host/lease_files.hpp"
#include "shim_fixture.hpp"

// The real shim under a lease, with no agent to help it.
namespace berth::drivers {
namespace {

// The parameter is where cgroups are mounted.
class Leashed : public ShimFixture, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    cgroup_mount_ = GetParam();
    ShimFixture::SetUp();
    launch_.leash = {files_->path_of("alloc"), {home_.path()}};
  }

  std::unique_ptr<Driver> make_driver(ShimHost host) override {
    return *make_raw_exec({.enabled = true}, std::move(host), loop_, loop_);
  }

  bool can_freeze() const {
    return access((cgroup_mount_ + "/freezer").c_str(), W_OK) == 0 ||
           access((cgroup_mount_ + "/cgroup.subtree_control").c_str(), W_OK) == 0;
  }

  void lease_for(Duration time) {
    const Duration end = files_->since_boot() + time;
    ASSERT_TRUE(files_->write("alloc", {1, end, end}).ok());
  }

  // It writes from a child in another session, and ignores the signal to stop.
  void start_writer() {
    start("trap '' INT; setsid sh -c 'while :; do echo >> lines; sleep 0.01; done' & wait");
    wait_until([&] { return lines() > 0; });
  }

  uintmax_t lines() const {
    const std::string path = home_ / "a/t/lines";
    return std::filesystem::exists(path) ? std::filesystem::file_size(path) : 0;
  }

  // Returns what has been written by then.
  uintmax_t let_lease_run_out() {
    lease_for(0s);
    wait_until([&] { return files_->take_freeze("alloc"); });
    pause(100ms);
    const uintmax_t written = lines();
    pause(300ms);
    EXPECT_EQ(lines(), written);
    return written;
  }

  void pause(Duration time) {
    wait_until([this, until = loop_.now() + time] { return loop_.now() >= until; });
  }

  std::unique_ptr<client::LeaseFiles> files_ = host::make_lease_files(home_ / "leases", "boot");
};

INSTANTIATE_TEST_SUITE_P(Cgroups, Leashed,
                         ::testing::Values("/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/nowhere"));

TEST_P(Leashed, IsFrozenAndThawedOrElseKilled) {
  ASSERT_TRUE(files_->write("alloc", {}).ok());
  start_writer();
  const uintmax_t written = let_lease_run_out();
  if (!can_freeze()) {
    EXPECT_EQ(end().signal, SIGKILL);
    return;
  }
  EXPECT_FALSE(end_.has_value());
  lease_for(1h);
  wait_until([&] { return lines() > written; });
  lease_for(0s);  // Or the shim would wait for its record to be removed.
}

TEST_P(Leashed, DiesWithoutRunningAgain) {
  lease_for(1h);
  start_writer();
  const uintmax_t written = let_lease_run_out();
  run_->stop(SIGINT, 50ms);
  EXPECT_EQ(end().signal, SIGKILL);
  EXPECT_EQ(lines(), written);
}

// As during a restart's delay, when nobody else would sync the volume in time.
TEST_P(Leashed, LeavesItsShimOnWatchUntilTheAllocationEnds) {
  lease_for(1h);
  start("printf $PPID");
  ASSERT_EQ(end().exit_code, 0);
  const auto is_on_watch = [path = "/proc/" + output() + "/exe"] { return access(path.c_str(), F_OK) == 0; };
  std::filesystem::remove(record_path());
  pause(400ms);
  EXPECT_TRUE(is_on_watch());
  files_->remove("alloc");
  wait_until([&] { return !is_on_watch(); });
}

TEST_P(Leashed, DoesNotStartWithoutALease) {
  for (const bool has_file : {false, true}) {
    if (has_file) lease_for(0s);
    start("echo >> lines");
    EXPECT_THAT(end().problem, ::testing::HasSubstr("without the node's lease"));
    EXPECT_TRUE(end().may_heal);
    EXPECT_EQ(lines(), 0U);
  }
}

TEST(LeaseFiles, HoldForOneBootAndOnlyANewShimKeepsThem) {
  const testing::ScratchDirectory home;
  const client::LeaseDeadline deadline{7, 20s, 25s};
  ASSERT_TRUE(host::make_lease_files(home.path(), "one")->write("node", deadline).ok());
  EXPECT_EQ(host::make_lease_files(home.path(), "one")->read("node"), deadline);
  EXPECT_EQ(host::make_lease_files(home.path(), "two")->read("node"), std::nullopt);
  EXPECT_TRUE(host::shim_keeps_leases(BERTH_SHIM));
  EXPECT_FALSE(host::shim_keeps_leases("/bin/false"));
}

}  // namespace
}  // namespace berth::drivers
