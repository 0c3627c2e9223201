#include "host/volume_interiors.hpp"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class VolumeInteriors : public ::testing::Test {
 protected:
  std::string owner_of(std::string_view name) const {
    struct stat info{};
    EXPECT_EQ(::lstat((volume / name).c_str(), &info), 0);
    return fmt::format("{}:{}", info.st_uid, info.st_gid);
  }

  static std::string refusal_of(const client::VolumeInterior& interior) {
    const Result<std::string> path = prepare_interior(interior);
    return !path && path.error().kind == ErrorKind::invalid ? path.error().message : "";
  }

  testing::ScratchDirectory volume;
};

TEST_F(VolumeInteriors, TheOwnerGetsTheRootAndWhatIsNewButNothingElse) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a directory away";
  volume.write("old/file", "");
  ASSERT_EQ(::mkdir((volume / "old/halfway").c_str(), S_ISVTX | S_IRWXU), 0);
  const Result<std::string> path =
      prepare_interior({volume.path(), VolumeOwner{70, 71}, {"old", "halfway", "new"}});
  ASSERT_TRUE(path) << path.error().message;
  EXPECT_EQ(*path, volume / "old/halfway/new");
  for (const char* name : {".", "old/halfway", "old/halfway/new"}) {
    EXPECT_EQ(owner_of(name), "70:71") << name;
  }
  EXPECT_EQ(owner_of("old"), "0:0");
  EXPECT_EQ(owner_of("old/file"), "0:0");

  ASSERT_TRUE(prepare_interior({volume.path(), std::nullopt, {"heir"}}));
  EXPECT_EQ(owner_of("heir"), "70:71");
}

TEST_F(VolumeInteriors, AnOwnerThatIsRefusedFailsForGood) {
  // Root is made nobody for the while, as an NFS server may do.
  const auto before = static_cast<uid_t>(::setfsuid(65534));
  const std::string refusal = refusal_of({.root = volume.path(), .owner = VolumeOwner{::geteuid() + 1}});
  ::setfsuid(before);
  EXPECT_THAT(refusal, HasSubstr("cannot set the owner of the volume's root"));
}

TEST_F(VolumeInteriors, ANewSubdirectoryHasItsParentsMode) {
  fs::permissions(volume.path(), fs::perms::all);
  for (int turn = 0; turn < 2; ++turn) {
    ASSERT_TRUE(prepare_interior({.root = volume.path(), .subdirectory = {"a", "b"}}));
    EXPECT_EQ(fs::status(volume / "a/b").permissions(), fs::perms::all);
  }
}

TEST_F(VolumeInteriors, NoLinkIsFollowedAndNothingIsMadeInAReadOnlyVolume) {
  const testing::ScratchDirectory outside;
  volume.write("real/file", "");
  fs::create_symlink(outside.path(), volume / "out");
  fs::create_symlink("real", volume / "in");
  for (const char* link : {"out", "in"}) {
    EXPECT_THAT(refusal_of({.root = volume.path(), .subdirectory = {link, "x"}}),
                HasSubstr("is a symbolic link"));
  }
  EXPECT_TRUE(fs::is_empty(outside.path()));
  EXPECT_THAT(refusal_of({.root = volume.path(), .subdirectory = {"real", "file"}}),
              HasSubstr(R"("real/file")"));
  EXPECT_THAT(refusal_of({.root = volume.path(), .subdirectory = {"x"}, .is_writable = false}),
              HasSubstr("read-only"));
  EXPECT_TRUE(prepare_interior({.root = volume.path(), .subdirectory = {"real"}, .is_writable = false}));
}

}  // namespace
}  // namespace berth::host
