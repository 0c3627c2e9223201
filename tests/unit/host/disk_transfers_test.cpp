#include "host/disk_transfers.hpp"

#include <filesystem>
#include <optional>

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/alloc_directories.hpp"
#include "host/disk_packer.hpp"
#include "host/disk_unpacker.hpp"
#include "host/tar_format.hpp"
#include "support/fake_executor.hpp"
#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;
using tar::Type;

class DiskTransfersTest : public ::testing::Test {
 protected:
  std::string pack() const {
    DiskPacker packer(scratch / "old", disk_parts({"main"}));
    std::string archive;
    for (std::string piece = *packer.next(); !piece.empty(); piece = *packer.next()) {
      archive += piece;
    }
    return archive;
  }

  Status unpack(std::string_view archive, size_t piece_bytes = 1001) const {
    fs::remove_all(scratch / "new");
    fs::create_directory(scratch / "new");
    DiskUnpacker unpacker(shim::open_directory(scratch / "new"));
    for (size_t at = 0; at < archive.size(); at += piece_bytes) {
      if (Status written = unpacker.write(archive.substr(at, piece_bytes)); !written) return written;
    }
    return unpacker.finish();
  }

  struct stat info(std::string_view name) const {
    struct stat status{};
    EXPECT_EQ(lstat((scratch / name).c_str(), &status), 0) << name;
    return status;
  }

  std::string content(std::string_view name) const { return shim::read_file(scratch / name); }

  testing::ScratchDirectory scratch;
};

TEST_F(DiskTransfersTest, ACopyKeepsEveryKindOfEntryAndNothingElse) {
  const std::string long_name = "main/local/" + std::string(200, 'd') + "/" + std::string(200, 'f');
  scratch.write("old/" + long_name, std::string(700'001, 'x'));
  scratch.write("old/alloc/data/empty", "");
  scratch.write("old/alloc/logs/main.stdout.0", "log");
  scratch.write("old/main/secrets/key", "secret");
  fs::create_directory(scratch / "old/alloc/data/hollow");
  fs::create_hard_link(scratch / ("old/" + long_name), scratch / "old/alloc/data/twin");
  fs::create_symlink("../../main/secrets", scratch / "old/alloc/data/link");
  ASSERT_EQ(mkfifo((scratch / "old/alloc/data/pipe").c_str(), 0640), 0);
  if (geteuid() == 0) ASSERT_EQ(chown((scratch / "old/alloc/data/empty").c_str(), 3'000'000, 77), 0);
  chmod((scratch / "old/alloc/data/empty").c_str(), 04750);
  chmod((scratch / "old/alloc/data/hollow").c_str(), 01555);
  fs::last_write_time(scratch / "old/alloc/data", fs::file_time_type::clock::now() - 100h);

  ASSERT_TRUE(unpack(pack()));
  for (const std::string name : {"", "/empty", "/hollow", "/twin", "/link", "/pipe"}) {
    const struct stat was = info("old/alloc/data" + name);
    const struct stat is = info("new/alloc/data" + name);
    EXPECT_EQ(std::tie(was.st_mode, was.st_uid, was.st_gid, was.st_mtime, was.st_nlink),
              std::tie(is.st_mode, is.st_uid, is.st_gid, is.st_mtime, is.st_nlink))
        << name;
  }
  EXPECT_EQ(content("new/" + long_name), std::string(700'001, 'x'));
  EXPECT_EQ(fs::read_symlink(scratch / "new/alloc/data/link"), "../../main/secrets");
  EXPECT_FALSE(fs::exists(scratch / "new/main/secrets") || fs::exists(scratch / "new/alloc/logs"));
}

TEST_F(DiskTransfersTest, ZerosStayHoles) {
  scratch.write("old/alloc/data/sparse", "start");
  fs::resize_file(scratch / "old/alloc/data/sparse", 4 << 20);
  ASSERT_TRUE(unpack(pack(), 512 << 10));
  EXPECT_TRUE(content("new/alloc/data/sparse") == content("old/alloc/data/sparse"));
  EXPECT_LT(info("new/alloc/data/sparse").st_blocks * 512, 1 << 20);
}

TEST_F(DiskTransfersTest, APartThatIsALinkIsLeftOut) {
  scratch.write("outside/file", "private");
  fs::create_directories(scratch / "old/main");
  fs::create_symlink(scratch / "outside", scratch / "old/main/local");
  EXPECT_EQ(pack().find("local"), std::string::npos);
}

TEST_F(DiskTransfersTest, AnArchiveMustBeWholeAndStayInside) {
  scratch.write("outside/file", "kept");
  const std::string link =
      tar::encode({.type = Type::symbolic_link, .path = "way", .link = scratch / "outside"});
  const std::string file_link =
      tar::encode({.type = Type::symbolic_link, .path = "f", .link = scratch / "outside/file"});
  for (const std::string& entries : {
           tar::encode({.path = "../outside/file"}),
           tar::encode({.path = scratch / "outside/file"}),
           tar::encode({.type = Type::directory, .path = ".."}),
           link + tar::encode({.path = "way/new"}),
           link + tar::encode({.type = Type::directory, .path = "way"}),
           file_link + tar::encode({.path = "f"}),
           link + tar::encode({.type = Type::hard_link, .path = "twin", .link = "way/file"}),
           tar::encode({.type = Type::hard_link, .path = "twin", .link = "../outside/file"}),
           std::string(512, 'x'),
       }) {
    EXPECT_FALSE(unpack(entries + std::string(1024, '\0')));
  }
  EXPECT_FALSE(unpack(link));
  EXPECT_EQ(content("outside/file"), "kept");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "outside"), {}), 1);
}

TEST_F(DiskTransfersTest, AMoveCanBeRepeated) {
  testing::FakeExecutor executor;
  const auto directories = *open_alloc_directories(scratch.path(), executor);
  const auto transfers = make_disk_transfers(*directories, executor);
  scratch.write("old/alloc/data/a", "shared");
  scratch.write("old/main/local/b", "own");
  int successes = 0;
  const auto count = [&](const Status& status) { successes += status.ok() ? 1 : 0; };
  for (int i = 0; i < 2; ++i) {
    directories->create("new", "main", "", count);
    executor.settle();
    transfers->move("old", "new", {"main", "added"}, count);
    executor.settle();
  }
  EXPECT_EQ(successes, 4);
  EXPECT_EQ(content("new/alloc/data/a") + content("new/main/local/b"), "sharedown");
  EXPECT_FALSE(fs::exists(scratch / "old/alloc/data"));
}

}  // namespace
}  // namespace berth::host
