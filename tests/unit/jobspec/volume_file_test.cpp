#include "jobspec/volume_file.hpp"

#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/csi_volume_rules.hpp"

namespace berth::jobspec {
namespace {

TEST(VolumeFile, ReadsHclAndJsonAlike) {
  const HostVolume expected{.name = "db",
                            .constraints = {{"${attr.kernel.version}", ">= 6", "version"}},
                            .requested_capacity_min_bytes = 1'500'000'000,
                            .requested_capacity_max_bytes = int64_t{2} << 30,
                            .requested_capabilities = {{.access_mode = "single-node-writer"}},
                            .parameters = {{"mode", "0755"}, {"uid", "1000"}}};
  for (const char* text :
       {R"(type = "host"
                              name = "db"
                              capacity_min = "1.5G"
                              capacity_max = "2GiB"
                              capability { access_mode = "single-node-writer" }
                              constraint { attribute = "${attr.kernel.version}" version = ">= 6" }
                              parameters = { mode = "0755", uid = 1000 })",
        R"({"type": "host", "name": "db", "capacity_min": 1500000000, "capacity_max": "2 gib",
                               "capability": [{"access_mode": "single-node-writer"}],
                               "constraint": {"attribute": "${attr.kernel.version}", "version": ">= 6"},
                               "parameters": [{"mode": "0755", "uid": 1000}]})"}) {
    const VolumeFile file = parse_volume_file("v", text);
    EXPECT_EQ(render(file.diagnostics), "");
    EXPECT_TRUE(file.host == expected) << to_json(file.host);
  }
}

const CsiVolume csi_example{
    .id = {"db[0]"},
    .name = {"a \"${name}\"\\"},
    .external_id = {"vol-1"},
    .plugin_id = "ebs",
    .requested_capacity_min = 1'000'001,
    .requested_capacity_max = int64_t{2} << 30,
    .requested_capabilities = {{"file-system", "single-node-writer"}},
    .mount_options = CsiMountOptions{"ext4", {"noatime"}},
    .requested_topologies = CsiTopologyRequest{.required = {{.segments = {{"example.com/zone", "a"}}}}},
    .secrets = {{"token", "hunter2"}},
    .context = {{"true", "two\nlines"}}};

TEST(VolumeFile, ReadsACsiVolumeInEachOfItsForms) {
  const std::string in_json =
      R"({"type": "csi", "id": "db[0]", "name": "a \"${name}\"\\", "external_id": "vol-1",
      "plugin_id": "ebs", "capacity_min": 1000001, "capacity_max": "2GiB",
      "access_mode": "single-node-writer", "attachment_mode": "file-system",
      "mount_options": [{"fs_type": "ext4", "mount_flags": ["noatime"]}],
      "topology_request": {"required": [{"topology": [{"segments": {"example.com/zone": "a"}}]}]},
      "secrets": {"token": "hunter2"}, "context": {"true": "two\nlines"}})";
  for (const std::string& text : {in_json, to_json(csi_example, JsonStyle::stored)}) {
    const VolumeFile file = parse_volume_file("v", text);
    EXPECT_EQ(render(file.diagnostics), "");
    EXPECT_TRUE(file.csi == csi_example) << to_json(file.csi);
  }
}

TEST(VolumeFile, ReadsBackTheHclThatItWrites) {
  const std::string text = to_hcl(csi_example);
  const VolumeFile file = parse_volume_file("v", text);
  EXPECT_EQ(render(file.diagnostics), "");
  EXPECT_TRUE(file.csi == for_display(csi_example)) << text;
}

TEST(VolumeFile, ACsiSpecificationHasLimits) {
  EXPECT_TRUE(check_specification(csi_example).ok());
  const std::pair<void (*)(CsiVolume&), const char*> cases[] = {
      {[](CsiVolume& v) { v.id.text = "a/b"; }, "slash"},
      {[](CsiVolume& v) { v.name.text.assign(129, 'n'); }, "name is limited to 128 bytes"},
      {[](CsiVolume& v) { v.parameters["a"].assign(4096, 'p'); }, "parameters block is limited to 4 KiB"},
      {[](CsiVolume& v) { v.requested_capabilities.clear(); }, "capability blocks"},
      {[](CsiVolume& v) { v.requested_capacity_max = 1; }, "less than capacity_min"},
      {[](CsiVolume& v) { v.snapshot_id = v.clone_id.text = "x"; }, "not both"},
      {[](CsiVolume& v) { v = for_display(v); }, "give the flags themselves"},
      {[](CsiVolume& v) { v.requested_topologies->preferred = {{.segments = {{"zone", "b"}}}}; },
       "among the required"},
  };
  for (const auto& [change, words] : cases) {
    CsiVolume volume = csi_example;
    change(volume);
    const Status valid = check_specification(volume);
    EXPECT_THAT(valid ? "" : valid.error().message, testing::HasSubstr(words));
  }
}

TEST(VolumeFile, SaysWhereItIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(name = "db")", "has no type"},
      {"type = \"csi\"\nexternalid = \"x\"", "v:2:1: unknown argument \"externalid\"; did you mean"},
      {"type = \"csi\"\nmount_options { mount_flags = \"ro\" }", "v:2:31: mount_flags: expected a list"},
      {"type = \"host\"\nplugin = \"x\"", "v:2:1"},
      {"type = \"host\"\nnmae = \"x\"", "did you mean \"name\""},
      {"type = \"host\"\ncapacity = \"lots\"", "expected a size"},
      {"type = \"host\"\ncapability { mode = \"x\" }", "unknown argument \"mode\""},
  };
  for (const auto& [text, words] : cases) {
    const VolumeFile file = parse_volume_file("v", text);
    EXPECT_FALSE(file.host || file.csi);
    EXPECT_THAT(render(file.diagnostics), testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace berth::jobspec
