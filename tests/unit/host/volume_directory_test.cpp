#include "host/volume_directory.hpp"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;
using berth::testing::ScratchDirectory;

TEST(VolumeDirectory, KeepsItsModeAndPlaceOnceMade) {
  const ScratchDirectory scratch;
  HostVolume volume{.id = "abc", .parameters = {{"mode", "0750"}}};
  volume.host_path = *make_volume_directory(scratch.path(), volume);
  scratch.write("abc/file", "data");
  volume.parameters["mode"] = "0777";
  EXPECT_EQ(*make_volume_directory(scratch / "elsewhere", volume), scratch / "abc");
  EXPECT_EQ(fs::status(scratch / "abc").permissions(), static_cast<fs::perms>(0750));

  EXPECT_TRUE(remove_volume_directory(scratch / "elsewhere", volume));
  EXPECT_TRUE(fs::is_empty(scratch.path()));
  EXPECT_TRUE(remove_volume_directory(scratch / "elsewhere", volume));
}

TEST(VolumeDirectory, CanBeDeletedAfterItsParentHasGone) {
  const ScratchDirectory scratch;
  EXPECT_TRUE(remove_volume_directory(scratch / "absent", {.id = "abc"}));
}

TEST(VolumeDirectory, MakesNothingFromBadParameters) {
  const ScratchDirectory scratch;
  for (const StringMap& parameters : {StringMap{{"mode", "rwx"}}, StringMap{{"mode", "0999"}},
                                      StringMap{{"uid", "-1"}}, StringMap{{"gid", ""}}}) {
    const Result<std::string> path =
        make_volume_directory(scratch.path(), {.id = "abc", .parameters = parameters});
    EXPECT_THAT(path ? *path : path.error().message,
                ::testing::HasSubstr(parameters.begin()->first + " must be"));
  }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

}  // namespace
}  // namespace berth::host
