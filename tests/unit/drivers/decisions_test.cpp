#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/capability.h>

#include "base/text.hpp"
#include "drivers/capabilities.hpp"
#include "drivers/isolation.hpp"
#include "drivers/java.hpp"
#include "drivers/qemu_command.hpp"
#include "host/cgroup_files.hpp"

namespace berth::drivers {
namespace {

using ::testing::HasSubstr;

constexpr Capabilities bit(int number) {
  return Capabilities{1} << number;
}

TEST(Capabilities, OnlyRootHoldsTheDefaults) {
  const Capabilities allowed = default_capabilities() | bit(CAP_NET_RAW);
  EXPECT_EQ(grant_capabilities(allowed, {}, {}, true)->held, default_capabilities());
  EXPECT_EQ(grant_capabilities(allowed, {"CAP_NET_RAW"}, {}, false)->held,
            bit(CAP_NET_RAW) | bit(CAP_NET_BIND_SERVICE));
  EXPECT_EQ(grant_capabilities(allowed, {"chown"}, {"all"}, true)->bound, bit(CAP_CHOWN));
  EXPECT_EQ(grant_capabilities(bit(CAP_KILL), {}, {}, true)->bound, bit(CAP_KILL));
}

TEST(Capabilities, RefusalsNameTheCapability) {
  EXPECT_THAT(grant_capabilities(default_capabilities(), {"all"}, {}, true).error().message,
              HasSubstr("sys_admin"));
  EXPECT_THAT(grant_capabilities(0, {}, {"net_row"}, true).error().message,
              HasSubstr(R"(did you mean "net_raw")"));
}

TEST(Isolation, MalformedOptionsAreRefused) {
  EXPECT_THAT(isolation_policy("exec", {.default_ipc_mode = "x"}).error().message,
              HasSubstr("default_ipc_mode"));
  EXPECT_THAT(isolation_policy("exec", {.chroot_env = {{"bin", "/bin"}}}).error().message,
              HasSubstr("absolute"));
  EXPECT_THAT(isolation_policy("exec", {.chroot_env = {{"/bin", "/a/.."}}}).error().message,
              HasSubstr("root"));
}

TEST(Java, AttributesSkipWhatPrecedesTheVersion) {
  const StringMap expected{{"driver.java", "1"},
                           {"driver.java.version", "17.0.15"},
                           {"driver.java.runtime", "A Runtime (build 17)"},
                           {"driver.java.vm", "A VM (mixed mode)"}};
  EXPECT_EQ(java_attributes("Picked up JAVA_TOOL_OPTIONS: -Da=\"b\"\nopenjdk version \"17.0.15\" 2025-04-15\n"
                            "A Runtime (build 17)\nA VM (mixed mode)\n"),
            expected);
}

std::string qemu_line(const QemuConfig& config, const QemuOptions& options = {},
                      const Network& network = {}) {
  const auto words = qemu_command(config, options, {.limits = {.memory_mb = 256}, .network = network});
  return words ? join(*words, " ") : words.error().message;
}

TEST(Qemu, UsersTextCannotAddOptions) {
  EXPECT_THAT(qemu_line({.image_path = "/a,readonly=off"}), HasSubstr("file=/a,,readonly=off,if=ide"));
  EXPECT_THAT(qemu_line({.accelerator = "kvm,kernel=/x"}),
              HasSubstr("config.accelerator must be one plain word"));
  EXPECT_THAT(qemu_line({.emulator = "../../sh"}), HasSubstr("config.emulator must be one plain word"));
  EXPECT_THAT(qemu_line({.args = {"-m", "1", "-usb"}}, {.args_allowlist = {"-m"}}),
              HasSubstr(R"(allow "-usb")"));
}

TEST(Qemu, ForwardsListenWhereThePortArrives) {
  const QemuConfig config{.port_map = {{"ssh", "22"}}};
  Network network{.group_ports = {{.label = "ssh", .value = 20000, .to = 2222}}};
  EXPECT_THAT(qemu_line(config, {}, network), HasSubstr("hostfwd=tcp::20000-:22,hostfwd=udp::20000-:22"));
  network.namespace_path = "/run/netns/a";
  EXPECT_THAT(qemu_line(config, {}, network), HasSubstr("hostfwd=tcp::2222-:22"));
  EXPECT_THAT(qemu_line(config), HasSubstr(R"(no port "ssh")"));
}

TEST(CgroupFiles, UnifiedLimits) {
  std::string written;
  const Limits limits{.cpu_mhz = 500, .shared_cores = {0, 3}, .memory_mb = 1, .memory_max_mb = 2};
  for (const host::CgroupSetting& setting : host::settings_for(host::CgroupVersion::unified, limits)) {
    written += fmt::format("{}={} ", setting.file, setting.value);
  }
  EXPECT_EQ(written,
            "cpu.weight=19 memory.low=1048576 memory.max=2097152 memory.swap.max=0 cpuset.cpus=0,3 ");
}

}  // namespace
}  // namespace berth::drivers
