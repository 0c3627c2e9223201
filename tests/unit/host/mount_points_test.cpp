#include "host/mount_points.hpp"

#include <filesystem>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mount.h>

#include "host/mount_table.hpp"
#include "net/event_loop.hpp"
#include "runtime/descriptor.hpp"
#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

using State = client::MountFinding::State;
using ::testing::HasSubstr;

class MountPoints : public ::testing::Test {
 protected:
  MountPoints() {
    scratch.write("volume/data", "precious");
    scratch.write("a claim/mount/.keep", "");
    scratch.write("a claim/plugin-notes", "");
  }

  void TearDown() override { ::umount2(target.c_str(), MNT_DETACH); }

  template <class T, class Begin>
  T wait(Begin begin) {
    T outcome;
    begin([&](T given) {
      outcome = std::move(given);
      loop.stop();
    });
    loop.run();
    return outcome;
  }

  client::MountFinding examine() {
    return wait<client::MountFinding>([&](auto done) { points->examine(target, done); });
  }

  Status clear() {
    return wait<Status>([&](auto done) { points->clear(scratch / "a claim", done); });
  }

  testing::ScratchDirectory scratch;
  const std::string target = scratch / "a claim/mount";
  net::EventLoop loop;
  std::unique_ptr<client::MountPoints> points = make_mount_points(loop);
};

TEST_F(MountPoints, ABindFromTheSameFileSystemIsSeenAndNeverDeleted) {
  EXPECT_EQ(examine().state, State::bare);
  if (::mount((scratch / "volume").c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0)
    GTEST_SKIP() << "cannot mount";
  EXPECT_EQ(examine().state, State::mounted);
  EXPECT_GT(examine().usage.value_or(VolumeUsage()).total_bytes, 0);
  EXPECT_THAT(clear().error().message, HasSubstr("is still mounted"));
  EXPECT_TRUE(std::filesystem::exists(scratch / "a claim/plugin-notes"));

  ASSERT_EQ(::umount(target.c_str()), 0);
  EXPECT_TRUE(clear().ok());
  EXPECT_FALSE(points->exists(scratch / "a claim"));
  EXPECT_TRUE(std::filesystem::exists(scratch / "volume/data"));
}

TEST_F(MountPoints, AMountThatHangsIsSilentAndThenDeadWithItsServer) {
  Descriptor server(::open("/dev/fuse", O_RDWR | O_CLOEXEC));
  const std::string options = fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", server.get());
  if (::mount("hung", target.c_str(), "fuse", 0, options.c_str()) != 0) GTEST_SKIP() << "cannot mount FUSE";
  EXPECT_EQ(examine().state, State::silent);
  EXPECT_FALSE(clear().ok());
  server = {};
  EXPECT_EQ(examine().state, State::dead);
}

TEST(MountTable, UndoesTheKernelsEscapes) {
  const std::vector<MountEntry> table = parse_mount_table(
      "36 35 98:0 / /a\\040b\\134040 rw shared:1 - ext4 /dev/x rw\n37 35 0:1 / /c rw - tmpfs shared:x rw\n");
  ASSERT_EQ(table.size(), 2U);
  EXPECT_EQ(table[0].point, "/a b\\040");
  EXPECT_EQ(table[0].device, "98:0");
  EXPECT_EQ(table[0].root, "/");
  EXPECT_EQ(table[0].source, "/dev/x");
  EXPECT_TRUE(table[0].is_shared);
  EXPECT_FALSE(table[1].is_shared);
}

}  // namespace
}  // namespace berth::host
