#include "host/plugin_sites.hpp"

#include <filesystem>
#include <string>

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "support/fake_executor.hpp"
#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* old_run = "11111111-1111-1111-1111-111111111111";
constexpr const char* new_run = "22222222-2222-2222-2222-222222222222";

class PluginSitesTest : public ::testing::Test {
 protected:
  std::string prepare(const char* run_id) {
    return sites->prepare(run_id, "disks", {.node = true}, false)->socket_dir;
  }

  static std::string make_socket(const std::string& path) {
    EXPECT_EQ(mknod(path.c_str(), S_IFSOCK | 0600, 0), 0);
    return path;
  }

  testing::ScratchDirectory root;
  testing::FakeExecutor executor;
  std::unique_ptr<client::PluginSites> sites = make_plugin_sites(root.path(), executor, nullptr);
};

TEST_F(PluginSitesTest, ASocketOfAnyNameIsFoundButNotThroughALink) {
  const std::string directory = prepare(new_run);
  fs::create_symlink(make_socket(root / "foreign.sock"), directory + "/link.sock");
  EXPECT_EQ(sites->find_socket(new_run), "");
  const std::string unusual = make_socket(directory + "/vendor.sock");
  EXPECT_EQ(sites->find_socket(new_run), unusual);
  const std::string usual = make_socket(directory + "/csi.sock");
  EXPECT_EQ(sites->find_socket(new_run), usual);
}

TEST_F(PluginSitesTest, ADeadSocketIsNeverTheNextRunsAndGoesWithItsRun) {
  const std::string dead = make_socket(prepare(old_run) + "/csi.sock");
  const std::string kept = prepare(new_run);
  for (const char* run_id : {old_run, new_run}) {
    sites->remember(run_id, {.instance = run_id});
  }
  root.write("node/disks/volume/data", "precious");
  EXPECT_EQ(sites->find_socket(new_run), "");

  sites->keep_only({new_run}, {});
  executor.settle();
  EXPECT_FALSE(fs::exists(dead));
  EXPECT_FALSE(sites->recall(old_run));
  EXPECT_TRUE(fs::exists(kept));
  EXPECT_TRUE(sites->recall(new_run));
  EXPECT_TRUE(fs::exists(root / "node/disks/volume/data"));
}

TEST_F(PluginSitesTest, OnlyWholeLinesFromTheEndOfStandardErrorAreRead) {
  root.write("a1/alloc/logs/main.stderr.0", std::string(100'000, 'x') + "\nlast\n");
  std::string text;
  sites->read_stderr(root / "a1", "main", [&](const std::string& read) { text = read; });
  executor.settle();
  EXPECT_EQ(text, "\nlast\n");
}

}  // namespace
}  // namespace berth::host
