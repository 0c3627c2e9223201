#include "host/alloc_directories.hpp"

#include <filesystem>

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "shim/descriptor.hpp"
#include "support/fake_executor.hpp"
#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

class AllocDirectories : public ::testing::Test {
 protected:
  Status create(const std::string& task = "web", const std::string& alloc_id = "a1") {
    directories_->create(alloc_id, task, "", [this](Status status) { last_ = std::move(status); });
    executor_.settle();
    return last_;
  }

  Status remove(const std::string& alloc_id = "a1") {
    directories_->remove(alloc_id, [this](Status status) { last_ = std::move(status); });
    executor_.settle();
    return last_;
  }

  std::string inside(const std::string& path) const { return directories_->root_of("a1") + "/" + path; }
  int mode_of(const std::string& path) const {
    return static_cast<int>(fs::symlink_status(inside(path)).permissions());
  }

  testing::ScratchDirectory home_;
  testing::FakeExecutor executor_;
  std::unique_ptr<client::Directories> directories_ = *open_alloc_directories(home_ / "alloc", executor_);
  Status last_;
};

TEST_F(AllocDirectories, HaveNomadsLayoutAndKeepTheirContent) {
  ASSERT_TRUE(create());
  home_.write("alloc/a1/web/local/file", "kept");
  ASSERT_TRUE(create());
  for (const char* path :
       {"alloc/data", "alloc/logs", "alloc/tmp", "web", "web/local", "web/secrets", "web/private"}) {
    EXPECT_EQ(mode_of(path), 0777) << path;
  }
  EXPECT_EQ(mode_of("web/tmp"), 01777);
  EXPECT_EQ(mode_of(".."), 0711);
  EXPECT_TRUE(fs::exists(inside("web/local/file")));
}

TEST_F(AllocDirectories, NamesCannotLeadElsewhere) {
  for (const char* name : {"", ".", "..", "a/b"}) {
    EXPECT_FALSE(create(name)) << name;
    EXPECT_FALSE(create("web", name)) << name;
    EXPECT_TRUE(remove(name) && fs::exists(home_ / "alloc")) << name;
  }
  EXPECT_FALSE(create("alloc"));
}

TEST_F(AllocDirectories, LinksAreNeverFollowed) {
  home_.write("outside/file", "kept");
  fs::permissions(home_ / "outside", fs::perms::owner_all);
  ASSERT_TRUE(create());
  fs::remove(inside("alloc/logs"));
  fs::create_directory_symlink(home_ / "outside", inside("alloc/logs"));
  ASSERT_TRUE(create());
  EXPECT_FALSE(fs::is_symlink(inside("alloc/logs")));
  EXPECT_EQ(fs::status(home_ / "outside").permissions(), fs::perms::owner_all);

  fs::create_directory_symlink(home_ / "outside", inside("web/local/link"));
  EXPECT_TRUE(remove());
  EXPECT_TRUE(remove());
  EXPECT_TRUE(fs::is_empty(home_ / "alloc") && fs::exists(home_ / "outside/file"));
}

TEST_F(AllocDirectories, AFileIsWrittenInsideTheTasksDirectoryOrNotAtAll) {
  const auto write = [this](const std::string& path) {
    directories_->write_file("a1", "web", path, "new", [this](Status status) { last_ = std::move(status); });
    executor_.settle();
    return last_;
  };
  home_.write("outside/file", "kept");
  ASSERT_TRUE(create());
  fs::create_directory_symlink(home_ / "outside", inside("web/local/way"));
  fs::create_symlink(home_ / "outside/file", inside("web/local/soft"));
  fs::create_hard_link(home_ / "outside/file", inside("web/local/hard"));
  for (const char* path : {"local/a/b/file", "local/soft", "local/hard"}) {
    EXPECT_TRUE(write(path)) << path;
    EXPECT_EQ(shim::read_file(inside("web/") + path), "new");
  }
  for (const char* path : {"local/way/file", "../file", "/file", "local"}) {
    EXPECT_FALSE(write(path)) << path;
  }
  EXPECT_EQ(shim::read_file(home_ / "outside/file"), "kept");
}

TEST_F(AllocDirectories, DeepAndReadOnlyTreesAreRemoved) {
  ASSERT_TRUE(create());
  shim::Descriptor at = shim::open_directory(inside("web/local"));
  for (int depth = 0; depth < 1100; ++depth) {
    ASSERT_EQ(mkdirat(at.get(), "deeper", 0700), 0);
    fchmod(at.get(), 0500);
    at = shim::open_subdirectory(at, "deeper");
  }
  EXPECT_TRUE(remove());
  EXPECT_TRUE(fs::is_empty(home_ / "alloc"));
}

TEST_F(AllocDirectories, RemovalStopsAtABindMountOfTheSameFileSystem) {
  home_.write("volume/file", "kept");
  ASSERT_TRUE(create());
  const std::string target = inside("alloc/data");
  if (mount((home_ / "volume").c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0)
    GTEST_SKIP() << "cannot mount";
  const Status refused = remove();
  umount2(target.c_str(), MNT_DETACH);
  EXPECT_EQ(refused ? "" : refused.error().message, R"(something is mounted on "a1/alloc/data")");
  EXPECT_TRUE(fs::exists(home_ / "volume/file"));
  EXPECT_FALSE(fs::exists(inside("web")));
  EXPECT_TRUE(remove());
}

}  // namespace
}  // namespace berth::host
