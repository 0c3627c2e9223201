#include "cli/child_process.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>

#include "base/text.hpp"

namespace berth::cli {
namespace {

class ChildProcessTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory); }

  // A shell that dies of SIGTERM at once, above a worker that does `on_term`.
  std::vector<std::string> shell_above_worker(std::string_view on_term) const {
    std::ofstream(directory + "/worker") << "trap '" << on_term << "' TERM\necho $$ > draft; mv draft pid\n"
                                         << "for n in $(seq 200); do sleep 0.1; done\n";
    return {"/bin/sh", "-c", fmt::format("cd {}; setsid sh worker 2>/dev/null; true", directory)};
  }

  static bool eventually(const std::function<bool()>& holds) {
    for (int tries = 0; tries < 1000 && !holds(); ++tries) {
      std::this_thread::sleep_for(10ms);
    }
    return holds();
  }

  bool has(const std::string& file) const { return std::filesystem::exists(directory + "/" + file); }
  bool worker_starts() const {
    return eventually([this] { return has("pid"); });
  }

  bool worker_is_gone() const {
    std::string pid;
    std::ifstream(directory + "/pid") >> pid;
    return !std::filesystem::exists("/proc/" + pid);
  }

  std::string directory = ::testing::TempDir() + "child-XXXXXX";
};

TEST_F(ChildProcessTest, GivesTheExitCodeAsAShellWould) {
  for (const auto& [script, code] : {std::pair{"exit 3", 3}, std::pair{"kill -TERM $$", 128 + SIGTERM}}) {
    ChildProcess child(1s);
    ASSERT_TRUE(child.start({"/bin/sh", "-c", script}).ok());
    EXPECT_EQ(child.wait(10s), code);
  }
}

TEST_F(ChildProcessTest, WhatTheProgramStartedHasTheWholeGrace) {
  ChildProcess child(10s);
  ASSERT_TRUE(child.start(shell_above_worker("sleep 0.3; touch tidied; exit")).ok());
  ASSERT_TRUE(worker_starts());
  child.stop();
  EXPECT_TRUE(has("tidied"));
  EXPECT_TRUE(worker_is_gone());
}

TEST_F(ChildProcessTest, WhatOutlastsTheGraceIsKilled) {
  ChildProcess child(200ms);
  ASSERT_TRUE(child.start(shell_above_worker("")).ok());
  ASSERT_TRUE(worker_starts());
  child.stop();
  EXPECT_TRUE(eventually([this] { return worker_is_gone(); }));
}

TEST_F(ChildProcessTest, AfterASignalItRunsForAsLongAsWhatItStarted) {
  ChildProcess child(1s);
  ASSERT_TRUE(child.start(shell_above_worker("sleep 0.3; touch tidied; exit")).ok());
  ASSERT_TRUE(worker_starts());
  std::raise(SIGTERM);
  EXPECT_EQ(child.wait(10s), 128 + SIGTERM);
  EXPECT_TRUE(has("tidied"));
}

TEST_F(ChildProcessTest, NothingOutlivesAHolderThatIsKilled) {
  const pid_t holder = fork();
  ASSERT_GE(holder, 0);
  if (holder == 0) {
    ChildProcess child(200ms);
    if (child.start(shell_above_worker(""))) child.wait(30s);
    _exit(0);
  }
  EXPECT_TRUE(worker_starts());
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  EXPECT_TRUE(eventually([this] { return worker_is_gone(); }));
}

}  // namespace
}  // namespace berth::cli
