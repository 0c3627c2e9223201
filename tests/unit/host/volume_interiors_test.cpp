#include "host/volume_interiors.hpp"

#include <filesystem>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/mount_table.hpp"
#include "support/fake_executor.hpp"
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
    const Result<Descriptor> path = prepare_interior(interior);
    return !path && path.error().kind == ErrorKind::invalid ? path.error().message : "";
  }

  testing::ScratchDirectory volume;
};

TEST_F(VolumeInteriors, TheOwnerGetsTheRootAndWhatIsNewButNothingElse) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a directory away";
  volume.write("old/file", "");
  ASSERT_EQ(::mkdir((volume / "old/halfway").c_str(), S_ISVTX | S_IRWXU), 0);
  const Result<Descriptor> path =
      prepare_interior({volume.path(), VolumeOwner{70, 71}, {"old", "halfway", "new"}});
  ASSERT_TRUE(path) << path.error().message;
  EXPECT_TRUE(fs::equivalent(fmt::format("/proc/self/fd/{}", path->get()), volume / "old/halfway/new"));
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

class MountedSubdirectory : public VolumeInteriors {
 protected:
  void SetUp() override {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_PRIVATE | MS_REC, nullptr) != 0) {
      GTEST_SKIP() << "only root can mount";
    }
  }

  std::string prepare(const std::string& request = "data") {
    std::string given;
    interiors->prepare({.root = volume.path(), .subdirectory = {"sub"}, .alloc_id = "a1", .request = request},
                       [&](const Result<std::string>& path) { given = path ? *path : path.error().message; });
    executor.settle();
    return given;
  }

  Status release(const std::string& request = "") {
    Status outcome = failure("no answer");
    const auto done = [&](const Status& status) { outcome = status; };
    request.empty() ? interiors->release("a1", done) : interiors->release_volume("a1", request, done);
    executor.settle();
    return outcome;
  }

  size_t mounts() const { return mount_points_in(state.path())->size(); }

  testing::ScratchDirectory state;
  testing::FakeExecutor executor;
  std::unique_ptr<client::VolumeInteriors> interiors = make_volume_interiors(executor, state / "pins");
};

TEST_F(MountedSubdirectory, IsStillTheOneThatWasCheckedAfterALinkHasTakenItsPlace) {
  const testing::ScratchDirectory outside;
  volume.write("sub/file", "");
  const std::string path = prepare();
  fs::rename(volume / "sub", volume / "moved");
  fs::create_symlink(outside.path(), volume / "sub");
  EXPECT_TRUE(fs::equivalent(path, volume / "moved"));
  EXPECT_TRUE(release().ok());
  EXPECT_TRUE(fs::exists(volume / "moved/file"));
}

TEST_F(MountedSubdirectory, IsMountedOnceAndReleasedByTheNextAgentButNotWhileItIsOpen) {
  prepare();
  const std::string path = prepare();
  prepare("other");
  EXPECT_EQ(mounts(), 2U);

  interiors = make_volume_interiors(executor, state / "pins");
  EXPECT_EQ(interiors->holders(), std::vector<std::string>{"a1"});
  {
    const Descriptor open(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    EXPECT_THAT(release("data").error().message, HasSubstr("busy"));
  }
  EXPECT_TRUE(release("data").ok());
  EXPECT_EQ(mounts(), 1U);
  EXPECT_TRUE(release().ok());
  EXPECT_TRUE(interiors->holders().empty());
}

TEST_F(MountedSubdirectory, LeavesWhatIsMountedInsideItInPlace) {
  const std::string root = volume.path();
  const std::string inner = volume / "sub/inner";
  fs::create_directories(inner);
  ASSERT_EQ(::mount(root.c_str(), root.c_str(), nullptr, MS_BIND, nullptr), 0);
  ASSERT_EQ(::mount(nullptr, root.c_str(), nullptr, MS_SHARED, nullptr), 0);
  ASSERT_EQ(::mount("tmpfs", inner.c_str(), "tmpfs", 0, nullptr), 0);
  volume.write("sub/inner/file", "");
  EXPECT_TRUE(fs::exists(prepare() + "/inner/file"));
  EXPECT_TRUE(release().ok());
  EXPECT_TRUE(fs::exists(inner + "/file"));
  ::umount2(root.c_str(), MNT_DETACH);
}

}  // namespace
}  // namespace berth::host
