#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jobspec/job_file.hpp"
#include "model/job_defaults.hpp"
#include "snippets.hpp"

namespace berth::jobspec {
namespace {

using testing::HasSubstr;

struct Use {
  std::string mode = "single-node-writer";
  std::string attachment = "file-system";
  std::string type = "csi";
  std::string in_group;
  std::string in_volume;
  std::string in_mount;
};

JobFile file_of(const Use& use) {
  return parse_job_file(
      "j",
      in_group(fmt::format(
          R"({}; volume "v" {{; type = "{}"; source = "v"; access_mode = "{}"; attachment_mode = "{}"; {}; }})"
          R"(; task "t" {{; driver = "exec"; config {{ command = "x" }})"
          R"(; volume_mount {{; volume = "v"; destination = "/v"; {}; }}; }})",
          use.in_group, use.type, use.mode, use.attachment, use.in_volume, use.in_mount)));
}

std::string findings(const Use& use) {
  const JobFile file = file_of(use);
  return render(file.job ? validate_job_file(file) : file.diagnostics);
}

TEST(VolumeValidation, CanariesOrACountAboveOneCannotShareAnExclusiveVolume) {
  for (const std::string mode : {"single-node-writer", "single-node-single-writer", "single-node-reader-only",
                                 "multi-node-single-writer"}) {
    const std::string access = mode.ends_with("reader-only") ? "read_only = true" : "";
    EXPECT_THAT(findings({.mode = mode, .in_group = "count = 2", .in_volume = access}),
                HasSubstr("2 allocations cannot share a " + mode));
    EXPECT_THAT(findings({.mode = mode, .in_group = "update { canary = 1 }", .in_volume = access}),
                HasSubstr("a canary cannot share a " + mode));
  }
  const std::string many = "count = 2; update { canary = 1 }";
  EXPECT_EQ(findings({.mode = "single-node-multi-writer", .in_group = many}), "");
  EXPECT_EQ(findings({.mode = "multi-node-single-writer", .in_group = many, .in_volume = "read_only = true"}),
            "");
  EXPECT_EQ(findings({.in_group = "count = 2", .in_volume = "per_alloc = true"}), "");
}

TEST(VolumeValidation, AnOwnerIsNumericAndNeedsAWritableCsiFileSystem) {
  const auto owner = [](std::string_view text) { return fmt::format(R"(owner = "{}")", text); };
  for (const char* good : {"0", "999", "999:70"}) {
    EXPECT_EQ(findings({.in_volume = owner(good)}), "");
  }
  for (const char* bad : {"postgres", "-1", "+1", "1:", ":1", "1:2:3", "4294967295"}) {
    EXPECT_THAT(findings({.in_volume = owner(bad)}), HasSubstr("numeric UID or UID:GID")) << bad;
  }
  EXPECT_THAT(findings({.type = "host", .in_volume = owner("1")}), HasSubstr("for CSI volumes only"));
  EXPECT_THAT(findings({.attachment = "block-device", .in_volume = owner("1")}), HasSubstr("block device"));
  EXPECT_THAT(findings({.in_volume = owner("1") + "; read_only = true"}), HasSubstr("read_only volume"));
}

TEST(VolumeValidation, ASubdirectoryStaysInsideAFileSystem) {
  EXPECT_EQ(findings({.type = "host", .in_mount = R"(subdirectory = "a/./b..c/")"}), "");
  EXPECT_EQ(findings({.attachment = "block-device"}), "");
  EXPECT_THAT(findings({.in_mount = R"(subdirectory = "/a")"}), HasSubstr("must be relative"));
  EXPECT_THAT(findings({.in_mount = R"(subdirectory = "a/../b")"}), HasSubstr(R"(cannot contain "..")"));
  EXPECT_THAT(findings({.attachment = "block-device", .in_mount = R"(subdirectory = "a")"}),
              HasSubstr("block device"));
}

TEST(VolumeValidation, AMountWithoutASubdirectoryIsStoredWithoutOne) {
  Job job = *file_of({}).job;
  apply_defaults(job);
  EXPECT_EQ(job.task_groups.at(0).tasks.at(0).volume_mounts.at(0).subdirectory, std::nullopt);
}

}  // namespace
}  // namespace berth::jobspec
