#include "local_plugin/rules.hpp"

#include <gtest/gtest.h>
#include <sys/mount.h>

namespace berth::local_plugin {
namespace {

constexpr int64_t mib = 1 << 20;

TEST(LocalRules, ASizeIsTheLeastThatFitsInWholeBlocks) {
  EXPECT_EQ(*size_for({}, 0), default_bytes);
  EXPECT_EQ(*size_for({.limit_bytes = 100 * mib + 1}, 0), 100 * mib);
  EXPECT_EQ(*size_for({.required_bytes = 1}, 0), least_bytes);
  EXPECT_EQ(*size_for({.required_bytes = 20 * mib + 1}, 0), 20 * mib + block_bytes);
  EXPECT_EQ(*size_for({}, 32 * mib), 32 * mib);
  EXPECT_EQ(*size_for({.required_bytes = 20 * mib}, 32 * mib), 32 * mib);
}

TEST(LocalRules, ASizeThatCannotBeMetIsOutOfRange) {
  for (const csi::CapacityRange range :
       {csi::CapacityRange{0, mib}, {64 * mib, 32 * mib}, {20 * mib + 1, 20 * mib + 1}, {INT64_MAX, 0}}) {
    EXPECT_EQ(refusal(size_for(range, 0).error()).code, csi::Code::out_of_range);
  }
  EXPECT_EQ(refusal(size_for({-1, 0}, 0).error()).code, csi::Code::invalid_argument);
}

TEST(LocalRules, OnlyAUuidOfAnIdBecomesAPath) {
  const std::string key = "01234567-89ab-cdef-0123-456789abcdef";
  EXPECT_EQ(key_in("node." + key), key);
  for (const std::string& id :
       {key, "node." + key + "/x", "node.." + std::string(35, '/'), std::string("..")}) {
    EXPECT_EQ(key_in(id), "");
  }
}

TEST(LocalRules, ARequiredTopologyMustNameTheNode) {
  EXPECT_TRUE(allows_node(std::nullopt, "n"));
  EXPECT_TRUE(allows_node(CsiTopologyRequest{.preferred = {topology_of("m")}}, "n"));
  EXPECT_TRUE(allows_node(CsiTopologyRequest{.required = {topology_of("m"), {{{"Berth.Node", "n"}}}}}, "n"));
  EXPECT_FALSE(allows_node(CsiTopologyRequest{.required = {topology_of("m"), {{{"zone", "a"}}}}}, "n"));
}

TEST(LocalRules, MountFlagsGoToTheMountOrToTheFileSystem) {
  const Result<MountOptions> options =
      parse_mount_flags({"ro,noatime", "discard", "noexec", "rw", "commit=9"});
  EXPECT_EQ(options->attributes, MOUNT_ATTR_NOATIME | MOUNT_ATTR_NOEXEC);
  EXPECT_EQ(options->file_system, "discard,commit=9");
}

TEST(LocalRules, MountFlagsCannotHarmTheNode) {
  for (const char* flag : {"dev", "noatime,errors=panic", "journal_path=/dev/sda", "journal_dev=2049"}) {
    EXPECT_FALSE(parse_mount_flags({flag})) << flag;
  }
}

}  // namespace
}  // namespace berth::local_plugin
