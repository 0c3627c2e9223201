#include "provider.hpp"

namespace berth::server {
namespace {

class JobVolumeTest : public ProvisioningTest {
 protected:
  static std::string creating(const std::string& source = "data", const std::string& more = "",
                              const std::string& size = "1KiB") {
    return volume_block(
        fmt::format(
            "{}\ncreate {{\n plugin_id = \"p\"\n capacity_min = \"{}\"\n parameters {{ tier = \"a\" }}\n}}",
            more, size),
        source);
  }
};

TEST_F(JobVolumeTest, MissingVolumesAreMadeOnceThePluginIsThereAndOutliveTheJob) {
  submit(job_file("db", 2, creating("data", "per_alloc = true")));
  restart();
  const FakeProvider& provider = add_plugin_node();
  EXPECT_THAT(ids("/v1/volumes?type=csi"), ElementsAre("data[0]", "data[1]"));
  EXPECT_THAT(live("db"), SizeIs(2));
  EXPECT_EQ(stored("data[0]")->capacity, 1024);
  EXPECT_EQ(provider.calls_of<csi::CreateVolume>().at(0).parameters, (StringMap{{"tier", "a"}}));

  submit(job_file("db", 3, creating("data", "per_alloc = true")));
  call("DELETE /v1/job/db?purge=true");
  call("PUT /v1/system/gc");
  EXPECT_THAT(provider.disks, SizeIs(3));
  EXPECT_TRUE(stored("data[2]"));
}

TEST_F(JobVolumeTest, ABadCreateBlockIsRefusedAtSubmission) {
  const std::pair<std::string, const char*> cases[] = {
      {creating("data", "", "lots"), "capacity_min: expected a size"},
      {creating("a/b"), "cannot hold a slash"},
      {volume_block("create {}"), "plugin_id is required"},
      {replace_all(creating(), "\"csi\"", "\"host\""), "only a CSI volume"},
  };
  for (const auto& [block, words] : cases) {
    const Response parsed =
        call("PUT /v1/jobs/parse", to_json(StringMap{{"JobHCL", job_file("db", 1, block)}}));
    EXPECT_THAT(call("PUT /v1/jobs", R"({"Job": )" + parsed.body + "}").body, HasSubstr(words));
  }
}

TEST_F(JobVolumeTest, AVolumeThatExistsIsLeftAsItIs) {
  add_plugin_node();
  create(spec());
  const Ref<CsiVolume> before = stored();
  submit(job_file("db", 1, creating()));
  EXPECT_EQ(stored(), before);
  EXPECT_THAT(live("db"), SizeIs(1));
}

TEST_F(JobVolumeTest, ARefusalStaysInTheVolumeUntilTheJobIsMended) {
  FakeProvider& provider = add_plugin_node();
  provider.faults["CreateVolume"] = {{{csi::Code::out_of_range, "too large"}}};
  submit(job_file("db", 1, creating("data", "", "9TiB")));
  executor.advance(10min);
  EXPECT_THAT(stored()->setback.error, HasSubstr("too large"));
  EXPECT_THAT(provider.calls, SizeIs(1));
  submit(job_file("db", 1, creating()));
  EXPECT_EQ(stored()->capacity, 1024);
  EXPECT_THAT(live("db"), SizeIs(1));
}

TEST_F(JobVolumeTest, APluginThatCannotCreateSaysSoAtSubmissionOrInTheVolume) {
  submit(job_file("early", 1, creating()));
  add_plugin_node(
      [](Node& node) { node.csi_controller_plugins["p"].controller_info->supports_create_delete = false; });
  EXPECT_THAT(stored()->setback.error, HasSubstr("cannot create volumes"));
  EXPECT_THAT(call("PUT /v1/jobs", request_for(job_file("late", 1, creating("logs")))).body,
              HasSubstr("cannot create volumes"));
}

TEST_F(JobVolumeTest, NodeLocalVolumesGoTogetherToANodeOnWhichTheJobCanRun) {
  const FakeProvider& first = add_local_node();
  const FakeProvider& second = add_local_node();
  const FakeProvider& third = add_local_node();
  const std::string not_first =
      "constraint {\n attribute = \"${node.unique.name}\"\n operator = \"!=\"\n value = \"c1\"\n}";
  submit(job_file("db", 2,
                  not_first + creating("data", "per_alloc = true") + creating("logs", "per_alloc = true")));
  EXPECT_THAT(first.disks, IsEmpty());
  EXPECT_THAT(second.disks, SizeIs(2));
  EXPECT_THAT(third.disks, SizeIs(2));
  EXPECT_THAT(live("db"), SizeIs(2));
}

TEST_F(JobVolumeTest, IfNoNodeSuitsANodeLocalVolumeThePlacementFailureSaysWhy) {
  const FakeProvider& provider = add_local_node();
  add_plugin_node([](Node& node) {
    node.csi_controller_plugins.clear();
    node.csi_node_plugins.clear();
  });
  const std::string not_first =
      "constraint {\n attribute = \"${node.unique.name}\"\n operator = \"!=\"\n value = \"c1\"\n}";
  submit(job_file("db", 1, not_first + creating()));
  EXPECT_THAT(provider.disks, IsEmpty());
  const std::string evaluations = call("GET /v1/job/db/evaluations").body;
  EXPECT_THAT(evaluations, HasSubstr("!= c1"));
  EXPECT_THAT(evaluations,
              HasSubstr(R"(to be created once plugin \"p\" is ready and a node suits the group)"));

  add_local_node();
  EXPECT_THAT(live("db"), SizeIs(1));
}

}  // namespace
}  // namespace berth::server
