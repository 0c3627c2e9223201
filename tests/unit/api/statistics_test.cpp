#include <gtest/gtest.h>

#include "api/recent_samples.hpp"
#include "api/statistics_routes.hpp"
#include "host/host_statistics.hpp"

namespace berth::api {
namespace {

TEST(Statistics, CpuUseIsTheRateBetweenTwoSamples) {
  const UsageSample earlier{{.user_time = 10s, .system_time = 1s}, Instant(0s)};
  const UsageSample later{{.user_time = 12s, .system_time = 2s, .memory = 4096}, Instant(2s)};
  const ResourceUsage usage = usage_between(earlier, later, 2000);
  EXPECT_DOUBLE_EQ(usage.cpu_stats.user_mode, 100);
  EXPECT_DOUBLE_EQ(usage.cpu_stats.percent, 150);
  EXPECT_DOUBLE_EQ(usage.cpu_stats.total_ticks, 3000);
  EXPECT_EQ(usage.memory_stats.measured, std::vector<std::string>{"Usage"});

  ResourceUsage sum = usage;
  add_usage(sum, usage);
  EXPECT_EQ(memory_in_use(sum.memory_stats), 8192);
  EXPECT_EQ(sum.cpu_stats.measured, usage.cpu_stats.measured);
}

TEST(Statistics, MeasuredNamesOnlyWhatNomadCanPrint) {
  UsageSample sample;
  sample.usage.mapped_files = 4096;
  const MemoryStats memory = usage_between(sample, sample, 2000).memory_stats;
  EXPECT_EQ(memory.mapped_file, 4096);
  EXPECT_TRUE(memory.measured.empty());
}

TEST(Statistics, ARestartBetweenSamplesGivesNoNegativeUse) {
  EXPECT_EQ(
      usage_between({{.user_time = 9s}, Instant(0s)}, {{.user_time = 0s}, Instant(1s)}, 1).cpu_stats.percent,
      0);
}

TEST(Statistics, ASampleIsComparedWithTheLatestThatIsNeitherTooNewNorTooOld) {
  RecentSamples<UsageSample> samples;
  const auto compared_with = [&](const char* subject, Duration now) -> std::optional<Duration> {
    const std::optional<UsageSample> earlier = samples.exchange(subject, {.taken = Instant(now)});
    return earlier ? std::optional(earlier->taken - Instant()) : std::nullopt;
  };
  EXPECT_EQ(compared_with("a", 1000ms), std::nullopt);
  EXPECT_EQ(compared_with("a", 1100ms), std::nullopt);
  EXPECT_EQ(compared_with("a", 1250ms), 1000ms);
  EXPECT_EQ(compared_with("a", 1260ms), 1000ms);
  EXPECT_EQ(compared_with("b", 2s), std::nullopt);
  EXPECT_EQ(compared_with("a", 61s), 1250ms);
  EXPECT_EQ(compared_with("b", 63s), std::nullopt);
}

TEST(Statistics, AHostsCoresAndMemoryAreReadFromProc) {
  const auto cores =
      host::cpu_use("cpu  9 9 9 9\ncpu0 10 0 10 10 0 0 0 0 0 0\ncpu1 1 1 1 1\n",
                    "cpu  9 9 9 9\ncpu0 40 0 20 60 10 0 0 0 5 0\ncpu1 1 1 1 1\nintr 4\n", 1000);
  ASSERT_EQ(cores.size(), 2U);
  EXPECT_DOUBLE_EQ(cores[0].user, 30);
  EXPECT_DOUBLE_EQ(cores[0].total_ticks, 400);
  EXPECT_DOUBLE_EQ(cores[1].idle, 100);
  EXPECT_EQ(host::memory_use("MemTotal:   8 kB\nMemFree:  1 kB\nMemAvailable:  3 kB\n").used, 5 * 1024);
}

}  // namespace
}  // namespace berth::api
