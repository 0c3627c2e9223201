#include "harness.hpp"
#include "server/edit.hpp"

namespace berth::server {
namespace {

constexpr const char* volume_block = R"(volume "data" {
  type = "csi"
  source = "data"
  access_mode = "multi-node-multi-writer"
  attachment_mode = "file-system"
})";

// A job of each type that waits for the volume "data".
class CsiWaking : public ServerTest, public ::testing::WithParamInterface<const char*> {
 protected:
  void describe_plugin(bool healthy) {
    node.hello.node.csi_node_plugins["ebs"] = {
        .plugin_id = "ebs", .healthy = healthy, .node_info = CsiNodeInfo{.id = "i-1", .max_volumes = 1}};
    node.connect(*server);
  }

  template <class T>
  void commit(T object) {
    Edit edit(server->context());
    edit.put(std::move(object));
    edit.commit();
    executor.settle();
  }

  void store_volume() {
    commit(CsiVolume{.id = {"data"},
                     .namespace_ = "default",
                     .external_id = {"disk-1"},
                     .plugin_id = "ebs",
                     .requested_capabilities = {{"file-system", "multi-node-multi-writer"}}});
  }

  void submit_and_see_it_wait() {
    submit(job_file("db", 1, volume_block, GetParam()));
    EXPECT_THAT(live("db"), IsEmpty());
  }

  ScriptedNode& node = add_node();
};

TEST_P(CsiWaking, AJobIsPlacedAsSoonAsItsVolumeIsRegistered) {
  describe_plugin(true);
  submit_and_see_it_wait();
  store_volume();
  EXPECT_THAT(live("db"), SizeIs(1));
}

TEST_P(CsiWaking, AJobIsPlacedAsSoonAsThePluginIsHealthy) {
  describe_plugin(false);
  store_volume();
  submit_and_see_it_wait();
  describe_plugin(true);
  EXPECT_THAT(live("db"), SizeIs(1));
}

TEST_P(CsiWaking, AJobIsPlacedAsSoonAsADetachFreesASlot) {
  describe_plugin(true);
  store_volume();
  CsiAttachment other{.id = "other",
                      .plugin_id = "ebs",
                      .external_id = {"disk-2"},
                      .node_id = node.hello.node.id,
                      .needs_controller = true,
                      .step = AttachStep::detaching,
                      .may_be_attached = true};
  commit(other);
  submit_and_see_it_wait();
  other.step = AttachStep::detached;
  commit(other);
  EXPECT_THAT(live("db"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(JobTypes, CsiWaking, ::testing::Values("service", "batch", "system", "sysbatch"));

}  // namespace
}  // namespace berth::server
