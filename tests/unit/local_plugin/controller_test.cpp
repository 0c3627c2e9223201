#include <filesystem>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "fixture.hpp"

namespace berth::local_plugin {
namespace {

using LocalController = LocalPluginTest;
using ::testing::HasSubstr;

const ExternalId unknown{"node.01234567-89ab-cdef-0123-456789abcdef"};

TEST_F(LocalController, NothingIsMadeBeforeTheFirstCall) {
  EXPECT_FALSE(std::filesystem::exists(root));
  EXPECT_EQ(must(csi::ControllerGetCapabilities{}), describe("node").controller_info);
  EXPECT_EQ(must(csi::NodeGetInfo{}).accessible_topology, (CsiTopology{{{"berth.node", "node"}}}));
  EXPECT_TRUE(std::filesystem::is_socket(root + "/run/csi.sock"));
}

TEST_F(LocalController, ARemovedSocketIsMadeAgain) {
  must(csi::Probe{});
  std::filesystem::remove_all(root);
  EXPECT_TRUE(must(csi::Probe{}).ready);
}

TEST_F(LocalController, CreatingTwiceMakesOneSparseDiskAlsoAcrossARestart) {
  csi::CreateVolume call = creation("../../a name");
  call.range.required_bytes = 512 * mib;
  const csi::Volume volume = must(call);
  EXPECT_THAT(volume.id.text, ::testing::MatchesRegex("node\\.[-0-9a-f]{36}"));
  EXPECT_EQ(volume.capacity_bytes, 512 * mib);
  EXPECT_EQ(volume.topologies, List<CsiTopology>{topology_of("node")});
  struct stat image{};
  ASSERT_EQ(stat((folder_of(volume.id) + "/image").c_str(), &image), 0);
  EXPECT_LT(image.st_blocks * 512, 16 * mib);
  restart();
  EXPECT_EQ(must(call).id, volume.id);
  EXPECT_EQ(must(csi::ListVolumes{}).volumes.size(), 1);
}

TEST_F(LocalController, CreatesOfOneNameAtOnceMakeOneDisk) {
  for (int i = 0; i < 4; ++i)
    plugin->call(creation("a"), 60s, [](const auto&) {});
  must(creation("a"));
  EXPECT_EQ(must(csi::ListVolumes{}).volumes.size(), 1);
}

TEST_F(LocalController, ANameThatExistsAndDiffersIsRefused) {
  must(creation("a", block_device));
  csi::CreateVolume larger = creation("a", block_device);
  larger.range.required_bytes *= 2;
  EXPECT_EQ(refused(larger), Code::already_exists);
  EXPECT_EQ(refused(creation("a", file_system)), Code::already_exists);
}

TEST_F(LocalController, BadRequestsGetTheCodesOfTheSpecificationAndLeaveNothing) {
  const auto with = [&](auto change) {
    csi::CreateVolume call = creation("a");
    change(call);
    return refused(call);
  };
  EXPECT_EQ(refused(creation("")), Code::invalid_argument);
  EXPECT_EQ(refused(creation("a", {"file-system", "multi-node-multi-writer"})), Code::invalid_argument);
  EXPECT_EQ(refused(creation("a", {"file-system", "single-node-writer", "xfs"})), Code::invalid_argument);
  EXPECT_EQ(with([](auto& call) { call.capabilities.clear(); }), Code::invalid_argument);
  EXPECT_EQ(with([](auto& call) { call.parameters["type"] = "gp3"; }), Code::invalid_argument);
  EXPECT_EQ(with([](auto& call) { call.range = {.required_bytes = int64_t{1} << 60}; }), Code::out_of_range);
  EXPECT_EQ(with([](auto& call) { call.topology = {{topology_of("other")}}; }), Code::resource_exhausted);
  EXPECT_EQ(with([](auto& call) { call.snapshot_id = unknown.text; }), Code::not_found);
  EXPECT_EQ(with([](auto& call) { call.clone_id = {"../volumes"}; }), Code::not_found);
  EXPECT_EQ(refused(csi::DeleteVolume{}), Code::invalid_argument);
  EXPECT_EQ(refused(csi::ControllerGetVolume{unknown}), Code::not_found);
  EXPECT_EQ(refused(csi::ControllerExpandVolume{unknown, {mib}}), Code::not_found);
  EXPECT_EQ(refused(csi::CreateSnapshot{unknown, "s"}), Code::not_found);
  EXPECT_EQ(refused(csi::ControllerPublishVolume{unknown}), Code::unimplemented);
  EXPECT_EQ(refused(csi::ListVolumes{.starting_token = "x"}), Code::aborted);
  EXPECT_THAT(host::names_in(root + "/volumes"), ::testing::IsEmpty());
  EXPECT_THAT(host::names_in(root + "/drafts"), ::testing::IsEmpty());
}

TEST_F(LocalController, AHalfMadeImageIsNeverTakenForAVolumeAndIsRemoved) {
  const ExternalId first = must(creation("a")).id;
  std::filesystem::rename(folder_of(first), root + "/drafts/" + key_in(first.text));
  restart();
  EXPECT_THAT(must(csi::ListVolumes{}).volumes, ::testing::IsEmpty());
  EXPECT_THAT(host::names_in(root + "/drafts"), ::testing::IsEmpty());
  EXPECT_NE(must(creation("a")).id, first);
}

TEST_F(LocalController, DeletingIsSafeToRepeatButNotOnTheWrongNode) {
  const ExternalId volume = must(creation("a")).id;
  must(csi::DeleteVolume{volume});
  must(csi::DeleteVolume{volume});
  must(csi::DeleteVolume{{"nonsense"}});
  EXPECT_FALSE(std::filesystem::exists(folder_of(volume)));
  EXPECT_EQ(refused(csi::DeleteVolume{{"other." + key_in(volume.text)}}), Code::failed_precondition);
}

TEST_F(LocalController, ALabelThatIsDamagedOrNewerIsNamedAndHarmsNoOtherVolume) {
  const ExternalId volume = must(creation("a")).id;
  const ExternalId other = must(creation("b")).id;
  for (const auto& [text, words] :
       {std::pair("{", "is damaged"), std::pair(R"({"Format":2})", "newer Berth")}) {
    ASSERT_TRUE(host::write_record(folder_of(volume) + "/label.json", text, host::Survives::crash));
    EXPECT_THAT(ask(csi::ControllerGetVolume{volume}).failure().message, HasSubstr(words));
    EXPECT_THAT(must(csi::ListVolumes{}).volumes,
                ::testing::Contains(::testing::Field(&csi::Volume::ailment, HasSubstr(words))));
    EXPECT_EQ(must(creation("b")).id, other);
  }
}

TEST_F(LocalController, PagesMissNothingWhenAVolumeGoes) {
  std::set<ExternalId> left;
  for (const char* name : {"a", "b", "c", "d", "e"})
    left.insert(must(creation(name, block_device)).id);
  csi::VolumePage page;
  do {
    page = must(csi::ListVolumes{2, page.next_token});
    EXPECT_LE(page.volumes.size(), 2);
    for (const csi::Volume& volume : page.volumes) {
      EXPECT_EQ(left.erase(volume.id), 1);
      must(csi::DeleteVolume{volume.id});
    }
  } while (!page.next_token.empty());
  EXPECT_TRUE(left.empty());
}

TEST_F(LocalController, ARawDiskIsNeverConfirmedOrCopiedAsAFileSystem) {
  const ExternalId raw = must(creation("raw", block_device)).id;
  EXPECT_TRUE(must(csi::ValidateVolumeCapabilities{.volume = raw, .capabilities = {block_device}}).confirmed);
  EXPECT_FALSE(must(csi::ValidateVolumeCapabilities{.volume = raw, .capabilities = {file_system}}).confirmed);
  csi::CreateVolume clone = creation("clone");
  clone.clone_id = raw;
  EXPECT_EQ(refused(clone), Code::invalid_argument);
}

TEST_F(LocalController, ASnapshotIsMadeOnceAndOutlivesItsVolume) {
  const ExternalId volume = must(creation("a")).id;
  const ExternalId other = must(creation("b")).id;
  const csi::Snapshot snapshot = must(csi::CreateSnapshot{volume, "s"});
  EXPECT_TRUE(snapshot.ready);
  EXPECT_EQ(must(csi::CreateSnapshot{volume, "s"}).id, snapshot.id);
  EXPECT_EQ(refused(csi::CreateSnapshot{other, "s"}), Code::already_exists);
  must(csi::CreateSnapshot{other, "t"});
  must(csi::DeleteVolume{volume});
  EXPECT_EQ(must(csi::ListSnapshots{}).snapshots.size(), 2);
  EXPECT_EQ(must(csi::ListSnapshots{.source = volume}).snapshots.at(0).created, snapshot.created);
  must(csi::DeleteSnapshot{snapshot.id});
  must(csi::DeleteSnapshot{snapshot.id});
  EXPECT_TRUE(must(csi::ListSnapshots{.snapshot_id = snapshot.id}).snapshots.empty());
}

TEST_F(LocalController, AVolumeNeverShrinks) {
  const ExternalId volume = must(creation("a")).id;
  EXPECT_EQ(must(csi::ControllerExpandVolume{volume, {64 * mib}}).capacity_bytes, 64 * mib);
  EXPECT_EQ(must(csi::ControllerExpandVolume{volume, {32 * mib}}).capacity_bytes, 64 * mib);
  EXPECT_EQ(refused(csi::ControllerExpandVolume{volume, {32 * mib, 32 * mib}}), Code::out_of_range);
}

}  // namespace
}  // namespace berth::local_plugin
