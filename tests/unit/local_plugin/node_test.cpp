#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "fixture.hpp"
#include "runtime/descriptor.hpp"

namespace berth::local_plugin {
namespace {

using ::testing::HasSubstr;

bool write_file(const std::string& path, const std::string& content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return file && write(file.get(), content.data(), content.size()) == std::ssize(content);
}

std::string read_file(const std::string& path) {
  std::string word;
  std::getline(std::ifstream(path), word, '\0');
  return word;
}

int loops_of(const ExternalId& volume) {
  return static_cast<int>(std::ranges::count_if(host::names_in("/sys/block"), [&](const std::string& name) {
    return read_file("/sys/block/" + name + "/loop/backing_file").find(key_in(volume.text)) !=
           std::string::npos;
  }));
}

class LocalNode : public LocalPluginTest {
 protected:
  // In a namespace of their own, the mounts of a test that crashes end with it.
  void SetUp() override {
    if (const Status able = check_machine(); !able) GTEST_SKIP() << able.error().message;
    static const bool is_apart =
        unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0;
    ASSERT_TRUE(is_apart);
  }

  void TearDown() override {
    while (!uses.empty())
      release_last();
  }

  csi::NodeStageVolume staging(const ExternalId& volume, const csi::Capability& capability = file_system) {
    const std::string path = scratch / ("staged " + volume.text);
    std::filesystem::create_directory(path);
    return {.volume = volume, .staging_path = path, .capability = capability};
  }

  csi::NodePublishVolume publishing(const ExternalId& volume, const csi::Capability& capability = file_system,
                                    bool read_only = false) {
    return {.volume = volume,
            .staging_path = staging(volume).staging_path,
            .target_path = scratch / fmt::format("target {}", uses.size()),
            .capability = capability,
            .read_only = read_only};
  }

  // Each call is made twice.
  std::string use(const ExternalId& volume, const csi::Capability& capability = file_system,
                  bool read_only = false) {
    uses.push_back(publishing(volume, capability, read_only));
    for (int i = 0; i < 2; ++i)
      must(staging(volume, capability));
    for (int i = 0; i < 2; ++i)
      must(uses.back());
    return uses.back().target_path;
  }

  void release_last() {
    const csi::NodePublishVolume last = uses.back();
    uses.pop_back();
    for (int i = 0; i < 2; ++i)
      must(csi::NodeUnpublishVolume{last.volume, last.target_path});
    EXPECT_FALSE(std::filesystem::exists(last.target_path));
    if (std::ranges::count(uses, last.volume, &csi::NodePublishVolume::volume) > 0) return;
    for (int i = 0; i < 2; ++i)
      must(csi::NodeUnstageVolume{last.volume, last.staging_path});
    EXPECT_EQ(loops_of(last.volume), 0);
  }

  int64_t bytes_at(const ExternalId& volume, const std::string& path) {
    return must(csi::NodeGetVolumeStats{volume, path}).usage.value_or(VolumeUsage{}).total_bytes;
  }

  std::vector<csi::NodePublishVolume> uses;
};

TEST_F(LocalNode, DataOutlivesAMountAndAMountOutlivesThePlugin) {
  const ExternalId volume = must(creation("a")).id;
  ASSERT_TRUE(write_file(use(volume) + "/file", "kept"));
  restart();
  EXPECT_EQ(read_file(use(volume) + "/file"), "kept");
  EXPECT_EQ(loops_of(volume), 1);
  EXPECT_EQ(refused(csi::DeleteVolume{volume}), Code::failed_precondition);
  release_last();
  release_last();
  EXPECT_EQ(must(creation("a")).id, volume);
  EXPECT_EQ(read_file(use(volume) + "/file"), "kept");
}

TEST_F(LocalNode, AVolumeHoldsNoMoreThanItsSize) {
  const ExternalId volume = must(creation("a")).id;
  const std::string path = use(volume);
  EXPECT_FALSE(write_file(path + "/file", std::string(16 * mib, 'x')));
  const VolumeUsage usage = must(csi::NodeGetVolumeStats{volume, path}).usage.value();
  EXPECT_GT(usage.used_bytes, usage.total_bytes - mib);
  EXPECT_GT(usage.used_inodes, 0);
  EXPECT_EQ(refused(csi::NodeGetVolumeStats{volume, scratch.path()}), Code::not_found);
}

TEST_F(LocalNode, EachPublishHasItsOwnFlags) {
  const ExternalId volume = must(creation("a")).id;
  const std::string reader =
      use(volume, {"file-system", "single-node-writer", "", {"noexec", "commit=9"}}, true);
  const std::string writer = use(volume);
  EXPECT_FALSE(write_file(reader + "/file", "no"));
  EXPECT_TRUE(write_file(writer + "/file", "yes"));
  struct statvfs flags{};
  ASSERT_EQ(statvfs(reader.c_str(), &flags), 0);
  EXPECT_EQ(flags.f_flag & (ST_NOEXEC | ST_NODEV), ST_NOEXEC | ST_NODEV);
  EXPECT_THAT(read_file("/proc/self/mountinfo"), HasSubstr("commit=9"));
  csi::NodePublishVolume changed = uses.front();
  changed.read_only = false;
  EXPECT_EQ(refused(changed), Code::already_exists);
}

TEST_F(LocalNode, ASingleWriterHasOneTarget) {
  for (const char* attachment : {"file-system", "block-device"}) {
    const csi::Capability alone{attachment, "single-node-single-writer"};
    const ExternalId volume = must(creation(attachment, alone)).id;
    use(volume, alone);
    EXPECT_EQ(refused(publishing(volume, alone)), Code::failed_precondition);
  }
}

TEST_F(LocalNode, WhatCannotBeMountedLeavesNoLoopDevice) {
  const ExternalId volume = must(creation("a")).id;
  EXPECT_EQ(refused(publishing(volume)), Code::failed_precondition);
  EXPECT_EQ(refused(staging(volume, {"file-system", "single-node-writer", "", {"nonsense"}})),
            Code::invalid_argument);
  EXPECT_EQ(refused(staging(must(creation("raw", block_device)).id)), Code::failed_precondition);
  EXPECT_EQ(loops_of(volume), 0);
}

TEST_F(LocalNode, AnImageThatIsDamagedIsNotFormatted) {
  const ExternalId volume = must(creation("a")).id;
  const std::string junk(8192, 'j');
  ASSERT_TRUE(write_file(folder_of(volume) + "/image", junk));
  EXPECT_EQ(refused(staging(volume)), Code::internal);
  EXPECT_TRUE(read_file(folder_of(volume) + "/image").starts_with(junk));
}

TEST_F(LocalNode, AnotherVolumesMountIsLeftAlone) {
  const std::string path = use(must(creation("a")).id);
  const ExternalId other = must(creation("b")).id;
  EXPECT_EQ(refused(csi::NodeUnpublishVolume{other, path}), Code::failed_precondition);
  EXPECT_EQ(refused(csi::NodeStageVolume{.volume = other, .staging_path = path, .capability = file_system}),
            Code::already_exists);
}

TEST_F(LocalNode, AFileSystemThatLingersKeepsItsOneLoopDevice) {
  const ExternalId volume = must(creation("a")).id;
  const csi::NodeStageVolume call = staging(volume);
  must(call);
  const Descriptor held(open(call.staging_path.c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(umount2(call.staging_path.c_str(), MNT_DETACH), 0);
  must(csi::ControllerExpandVolume{volume, {64 * mib}});
  EXPECT_EQ(refused(csi::CreateSnapshot{volume, "s"}), Code::failed_precondition);
  EXPECT_EQ(refused(publishing(volume, block_device)), Code::failed_precondition);
  ASSERT_TRUE(write_file(use(volume) + "/file", "same"));
  EXPECT_EQ(loops_of(volume), 1);
  EXPECT_EQ(faccessat(held.get(), "file", F_OK, 0), 0);
}

TEST_F(LocalNode, AVolumeWhoseImageIsGoneCanStillBeReleased) {
  const ExternalId volume = must(creation("a")).id;
  use(volume);
  std::filesystem::remove_all(folder_of(volume));
  release_last();
}

TEST_F(LocalNode, ABlockDeviceIsWritableOrReadOnlyAndGrowsInUse) {
  const ExternalId volume = must(creation("a", block_device)).id;
  const std::string path = use(volume, block_device);
  ASSERT_TRUE(std::filesystem::is_block_file(path));
  EXPECT_TRUE(write_file(path, "raw"));
  EXPECT_EQ(refused(publishing(volume, block_device, true)), Code::failed_precondition);
  EXPECT_EQ(refused(csi::CreateSnapshot{volume, "s"}), Code::failed_precondition);
  must(csi::ControllerExpandVolume{volume, {32 * mib}});
  must(csi::NodeExpandVolume{volume, path, {32 * mib}});
  EXPECT_EQ(std::ifstream(path, std::ios::ate).tellg(), 32 * mib);
  release_last();

  use(volume, block_device, true);
  EXPECT_FALSE(write_file(path, "new"));
  EXPECT_EQ(read_file(path), "raw");
}

TEST_F(LocalNode, AFileSystemGrowsInUseOrSaysThatItGrowsAtTheNextMount) {
  const ExternalId volume = must(creation("a")).id;
  const std::string path = use(volume);
  ASSERT_TRUE(write_file(path + "/file", "kept"));
  const int64_t bytes = 128 * mib + 2 * block_bytes;
  must(csi::ControllerExpandVolume{volume, {bytes}});
  if (const auto grown = ask(csi::NodeExpandVolume{volume, path, {bytes}}); !grown) {
    EXPECT_EQ(grown.failure().code, Code::failed_precondition);
    EXPECT_THAT(grown.failure().message, HasSubstr("grows when it is next mounted"));
    release_last();
    use(volume);
  }
  EXPECT_GT(bytes_at(volume, path), 100 * mib);
  EXPECT_EQ(must(csi::NodeExpandVolume{volume, path, {bytes}}).capacity_bytes, bytes);
  EXPECT_EQ(read_file(path + "/file"), "kept");
}

TEST_F(LocalNode, ACopyOfAVolumeInUseIsOfOneInstant) {
  const ExternalId volume = must(creation("a")).id;
  const std::string path = use(volume);
  const auto count = [&](int number) {
    for (const char* name : {"/first", "/second"})
      write_file(path + name, std::to_string(number));
  };
  count(1);
  csi::CreateVolume restore = creation("restored");
  csi::CreateVolume clone = creation("clone");
  clone.clone_id = volume;
  clone.range.required_bytes = 64 * mib;
  std::vector<ExternalId> copies;
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (int number = 2; !stop.stop_requested(); ++number)
        count(number);
    });
    restore.snapshot_id = must(csi::CreateSnapshot{volume, "s"}).id;
    copies = {must(restore).id, must(clone).id};
  }
  for (const ExternalId& copy : copies) {
    const std::string there = use(copy);
    EXPECT_THAT(std::stoi(read_file(there + "/first")) - std::stoi(read_file(there + "/second")),
                ::testing::AnyOf(0, 1));
  }
  EXPECT_GT(bytes_at(copies[1], uses.back().target_path), 48 * mib);
}

TEST_F(LocalNode, AVolumeThatACrashLeftFrozenIsThawed) {
  const Descriptor directory(open(use(must(creation("a")).id).c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(ioctl(directory.get(), FIFREEZE, 0), 0);
  std::filesystem::create_directory(root + "/drafts/half");
  restart();
  must(csi::ListVolumes{});
  EXPECT_NE(ioctl(directory.get(), FITHAW, 0), 0);
}

}  // namespace
}  // namespace berth::local_plugin
