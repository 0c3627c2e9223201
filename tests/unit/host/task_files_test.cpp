#include "host/task_files.hpp"

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "host/alloc_directories.hpp"
#include "support/fake_executor.hpp"
#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

class TaskFilesOnDisk : public ::testing::Test {
 protected:
  TaskFilesOnDisk() {
    directories->create("a1", "main", "", [](const Status& made) { EXPECT_TRUE(made); });
    executor.settle();
    std::ofstream(outside) << "untouched";
  }

  Status put(std::vector<client::TaskFile> batch) {
    Status outcome = failure("no answer");
    files->put("a1", std::move(batch), [&](const Status& status) { outcome = status; });
    executor.settle();
    return outcome;
  }

  Result<std::string> read(const std::string& path) {
    Result<std::string> outcome = failure("no answer");
    files->read("a1", {"main", path}, [&](const Result<std::string>& content) { outcome = content; });
    executor.settle();
    return outcome;
  }

  testing::ScratchDirectory scratch;
  testing::FakeExecutor executor;
  std::unique_ptr<client::Directories> directories = *open_alloc_directories(scratch / "alloc", executor);
  std::unique_ptr<client::TaskFiles> files = make_task_files(*directories, scratch / "wallets", executor);
  fs::path task = directories->root_of("a1") + "/main";
  fs::path outside = scratch / "outside";
};

TEST_F(TaskFilesOnDisk, ReaderKeepsTheOldContentAndNoFileIsSetUserId) {
  ASSERT_TRUE(put({{"main/local/a/b/out", "one"}}));
  std::ifstream reader(task / "local/a/b/out");
  ASSERT_TRUE(put({{"main/local/a/b/out", "two", 04750}}));
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(reader), {}), "one");
  EXPECT_EQ(*read("local/a/b/out"), "two");
  EXPECT_EQ(fs::status(task / "local/a/b/out").permissions(), fs::perms(0750));
}

TEST_F(TaskFilesOnDisk, NoneIsReplacedUnlessAllCanBe) {
  ASSERT_TRUE(put({{"main/local/out", "one"}}));
  EXPECT_FALSE(put({{"main/local/out", "two"}, {"main/tmp", "two"}}));
  EXPECT_EQ(*read("local/out"), "one");
  EXPECT_EQ(std::distance(fs::directory_iterator(task / "local"), {}), 1);
}

TEST_F(TaskFilesOnDisk, LinksLeadNowhereElse) {
  fs::create_symlink(outside, task / "local/file");
  fs::create_symlink(outside, task / "local/.berth-new-0");
  fs::create_symlink(scratch.path(), task / "local/absolute");
  fs::create_symlink("../..", task / "local/up");
  fs::create_symlink("../tmp", task / "local/inside");
  EXPECT_EQ(read("local/file").error().kind, ErrorKind::forbidden);
  EXPECT_EQ(read("../alloc/data").error().kind, ErrorKind::forbidden);
  EXPECT_FALSE(put({{"main/local/absolute/outside", "x"}}));
  EXPECT_FALSE(put({{"main/local/up/hosts", "x"}}));
  EXPECT_TRUE(put({{"main/local/file", "x"}, {"main/local/inside/file", "y"}}));
  EXPECT_EQ(*read("tmp/file"), "y");
  EXPECT_EQ(fs::file_size(outside), std::string_view("untouched").size());
}

TEST_F(TaskFilesOnDisk, OnlyRegularFilesWithinTheLimitAreRead) {
  ASSERT_EQ(mkfifo((task / "local/pipe").c_str(), 0600), 0);
  EXPECT_EQ(read("local/pipe").error().kind, ErrorKind::invalid);
  EXPECT_EQ(read("local/absent").error().kind, ErrorKind::not_found);
  ASSERT_TRUE(put({{"main/local/big", std::string(client::max_read_file_bytes + 1, 'x')}}));
  EXPECT_THAT(read("local/big").error().message, ::testing::HasSubstr("16 MiB"));
}

TEST_F(TaskFilesOnDisk, WhatIsRememberedLastsUntilTheRelease) {
  files->remember("a1", "main", "token", [](const Status& saved) { EXPECT_TRUE(saved); });
  executor.settle();
  files = make_task_files(*directories, scratch / "wallets", executor);
  EXPECT_EQ(files->recall("a1", "main"), "token");
  EXPECT_THAT(files->holders(), ::testing::ElementsAre("a1"));
  files->release("a1", [](const Status& released) { EXPECT_TRUE(released); });
  executor.settle();
  EXPECT_EQ(files->recall("a1", "main"), "");
  EXPECT_TRUE(files->holders().empty());
}

}  // namespace
}  // namespace berth::host
