#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include "drivers/driver.hpp"
#include "drivers/shim_host.hpp"
#include "net/event_loop.hpp"
#include "net/system_random.hpp"
#include "support/scratch_directory.hpp"

namespace berth::drivers {

// A driver with the real shim and real processes, and one task at a time.
class ShimFixture : public ::testing::Test {
 protected:
  struct Transcript {
    std::string out;
    std::string err;
    int exit_code = -1;
    std::string problem;
  };

  void SetUp() override;
  void TearDown() override;
  virtual std::unique_ptr<Driver> make_driver(ShimHost host) = 0;

  void restart_agent(const std::string& boot_id = "boot");
  void start_config(const std::string& config);
  void start(const std::string& script, const std::string& more_config = "");
  void adopt();
  void wait_until(const std::function<bool()>& condition);
  RunEnd end();
  Transcript exec(Command command, std::string input = "");
  Usage measure();

  std::string output(const std::string& stream = "stdout");
  std::string record_path() const;

  testing::ScratchDirectory home_;
  // Longer than a socket's path may be.
  std::string runs_dir_ = home_ / std::string(120, 'r');
  std::string cgroup_mount_ = "/sys/fs/cgroup";
  std::string cgroup_parent_ = std::filesystem::path(home_.path()).filename();
  net::EventLoop loop_;
  net::SystemRandom random_;
  Launch launch_{.task = "t", .host_env = {{"PATH", "/usr/bin:/bin"}}, .alloc_root = home_ / "a"};
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<drivers::Run> run_;
  bool started_ = false;
  std::optional<RunEnd> end_;

 private:
  RunCallbacks callbacks();
};

}  // namespace berth::drivers
