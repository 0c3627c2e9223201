#include "jobspec/volume_file.hpp"

#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
    EXPECT_FALSE(file.host);
    EXPECT_THAT(render(file.diagnostics), testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace berth::jobspec
