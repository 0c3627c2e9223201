#include "drivers/raw_exec_config.hpp"

#include <gtest/gtest.h>

#include "model/driver_schema.hpp"

namespace berth::drivers {
namespace {

TEST(RawExecConfig, ScalarsStandInForEachOther) {
  const Result<RawExecConfig> config = parse_raw_exec_config(
      {R"({"command":"x","args":[1,true,"a"],"oom_score_adj":"7","cgroup_v1_override":[{"cpu":"a"}],"work_dir":null})"});
  ASSERT_TRUE(config);
  EXPECT_EQ(config->args, (std::vector<std::string>{"1", "true", "a"}));
  EXPECT_EQ(config->oom_score_adj, 7);
  EXPECT_EQ(config->cgroup_v1_override.at("cpu"), "a");
}

TEST(RawExecConfig, TakesEveryKeyThatSubmissionAccepts) {
  for (const ConfigKey& key : find_driver_schema("raw_exec")->keys) {
    EXPECT_TRUE(parse_raw_exec_config({fmt::format(R"({{"{}":null,"command":"x"}})", key.name)})) << key.name;
  }
}

TEST(RawExecConfig, RefusalsNameTheOption) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "config.command"},
      {"[]", "config must be"},
      {R"({"command":"x","work_dri":"/"})", R"(did you mean "work_dir"?)"},
      {R"({"command":"x","work_dir":"here"})", "config.work_dir"},
      {R"({"command":"x","args":"one"})", "config.args"},
      {R"({"command":"x","oom_score_adj":-5})", "config.oom_score_adj"},
  };
  for (const auto& [json, expected] : cases) {
    const Result<RawExecConfig> config = parse_raw_exec_config({json});
    EXPECT_TRUE(!config && config.error().message.find(expected) != std::string::npos) << json;
  }
}

}  // namespace
}  // namespace berth::drivers
