#include "provider.hpp"

namespace berth::server {
namespace {

class SnapshotTest : public ProvisioningTest {
 protected:
  SnapshotTest() { create(spec()); }

  static std::string request(const std::string& name) {
    return fmt::format(
        R"({{"Snapshots": [{{"SourceVolumeID": "data", "Name": "{}", "Secrets": {{"a": "b"}}}}]}})", name);
  }
  Response take(const std::string& name = "nightly") {
    return ask("PUT /v1/volumes/snapshot", request(name));
  }
  CsiSnapshotsMessage list(const std::string& query) {
    return *from_json<CsiSnapshotsMessage>(ask("GET /v1/volumes/snapshot?plugin_id=p" + query).body);
  }

  FakeProvider& provider = add_plugin_node();
};

TEST_F(SnapshotTest, TheCallIsRepeatedUntilTheSnapshotIsReady) {
  provider.calls_until_ready = 3;
  const std::string reply = take().body;
  EXPECT_THAT(reply, HasSubstr(R"("IsReady":true)"));
  EXPECT_THAT(reply, ::testing::Not(HasSubstr("hunter2")));
  const auto calls = provider.calls_of<csi::CreateSnapshot>();
  ASSERT_THAT(calls, SizeIs(4));
  EXPECT_EQ(calls.back().volume.text, "disk-1");
  EXPECT_EQ(calls.back().secrets, (StringMap{{"a", "b"}, {"token", "hunter2"}}));
}

TEST_F(SnapshotTest, ASlowOneIsFinishedInTheBackground) {
  provider.calls_until_ready = 25;
  EXPECT_THAT(take().body, HasSubstr(R"("IsReady":false)"));
  executor.advance(10min);
  EXPECT_TRUE(provider.snapshots.at("nightly").ready);
}

TEST_F(SnapshotTest, OneThatFailsIsDeletedButOneErrorIsNoFailure) {
  const FakeProvider::Fault broken{{csi::Code::internal, "the upload broke"}};
  provider.calls_until_ready = 1000;
  take();
  provider.faults["CreateSnapshot"] = {broken};
  executor.advance(1min);
  EXPECT_THAT(provider.snapshots, SizeIs(1));
  provider.faults["CreateSnapshot"].assign(10, broken);
  executor.advance(2min);
  EXPECT_THAT(provider.snapshots, IsEmpty());
}

TEST_F(SnapshotTest, NoErrorCondemnsOneWhoseVolumeIsGone) {
  provider.calls_until_ready = 1000;
  take();
  ASSERT_EQ(ask("DELETE /v1/volume/csi/data/delete").status, 200);
  provider.faults["CreateSnapshot"].assign(10, {{csi::Code::internal, "cannot find the source"}});
  executor.advance(10min);
  EXPECT_THAT(provider.snapshots, SizeIs(1));
}

TEST_F(SnapshotTest, OneIsNotDeletedWhileItIsBeingRestored) {
  take();
  CsiVolume copy = spec("copy");
  copy.snapshot_id = "disk-nightly";
  provider.faults["CreateVolume"] = {{{csi::Code::aborted, "still copying"}}};
  const Exchange restoring = begin("PUT /v1/volume/csi/copy/create", body_of(copy));
  const std::string deletion = "DELETE /v1/volumes/snapshot?plugin_id=p&snapshot_id=disk-nightly";
  EXPECT_THAT(ask(deletion).body, HasSubstr(R"(volume "copy" is still being restored)"));
  EXPECT_EQ(wait_for(restoring).status, 200);
  EXPECT_EQ(ask(deletion).status, 200);
}

TEST_F(SnapshotTest, OneThatIsDeletedBeforeItIsReadyIsNotTakenAnew) {
  provider.calls_until_ready = 1000;
  take();
  EXPECT_EQ(ask("DELETE /v1/volumes/snapshot?plugin_id=p&snapshot_id=disk-nightly").status, 200);
  executor.advance(10min);
  EXPECT_THAT(provider.snapshots, IsEmpty());
  EXPECT_EQ(provider.calls_of<csi::DeleteSnapshot>().at(0).secrets, spec().secrets);
}

TEST_F(SnapshotTest, AListFollowsThePluginsPagesOrPassesOneOn) {
  for (const std::string name : {"a", "b", "c", "d", "e"}) {
    take(name);
  }
  const CsiSnapshotsMessage all = list("");
  ASSERT_THAT(all.snapshots, SizeIs(5));
  EXPECT_EQ(all.snapshots[0].source_volume_id.text, "data");
  const CsiSnapshotsMessage page = list("&per_page=2");
  EXPECT_THAT(page.snapshots, SizeIs(2));
  EXPECT_EQ(list("&per_page=2&next_token=" + page.next_token).snapshots.at(0).id, "disk-c");
}

}  // namespace
}  // namespace berth::server
