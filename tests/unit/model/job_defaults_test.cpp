#include "model/job_defaults.hpp"

#include <gtest/gtest.h>

#include "base/json.hpp"
#include "model/job_change.hpp"
#include "model/job_validation.hpp"

namespace berth {
namespace {

Job defaulted(std::string_view json) {
  Job job = *from_json<Job>(json);
  apply_defaults(job);
  return job;
}

// A job whose one task and one group have these members besides their names.
Job job_with(std::string_view in_job, std::string_view in_group = "", std::string_view in_task = "") {
  return defaulted(
      fmt::format(R"({{{} "ID": "j", "TaskGroups": [{{{} "Name": "g", "Tasks": [{{{} "Name": "t"}}]}}]}})",
                  in_job, in_group, in_task));
}

TEST(JobDefaults, DependOnTheType) {
  const Job service = job_with("");
  EXPECT_EQ(to_json(service.task_groups[0].reschedule_policy),
            R"({"Attempts":0,"Interval":0,"Delay":30000000000,"DelayFunction":"exponential",)"
            R"("MaxDelay":3600000000000,"Unlimited":true})");
  EXPECT_EQ(service.task_groups[0].tasks[0].restart_policy->interval, 30min);
  EXPECT_EQ(service.datacenters, StringList{"*"});

  const TaskGroup batch = job_with(R"("Type": "batch",)").task_groups[0];
  EXPECT_EQ(batch.restart_policy->attempts, 3);
  EXPECT_EQ(batch.reschedule_policy->interval, 24h);
  EXPECT_FALSE(batch.update || batch.migrate);

  const TaskGroup system = job_with(R"("Type": "system",)").task_groups[0];
  EXPECT_TRUE(system.update);
  EXPECT_FALSE(system.reschedule_policy || system.migrate);
}

TEST(JobDefaults, PoliciesMergeFieldByField) {
  const Job job = job_with(R"("Update": {"Canary": 2, "MaxParallel": 3},)",
                           R"("Update": {"Canary": 1}, "RestartPolicy": {"Attempts": 7, "Mode": "delay"},)",
                           R"("RestartPolicy": {"Mode": "fail"},)");
  const TaskGroup& group = job.task_groups[0];
  EXPECT_EQ(group.update->canary, 1);
  EXPECT_EQ(group.update->max_parallel, 3);
  EXPECT_EQ(group.tasks[0].restart_policy->attempts, 7);
  EXPECT_EQ(group.tasks[0].restart_policy->mode, "fail");
}

TEST(JobDefaults, AGroupAddedToAStoredJobGetsAWorkingStrategy) {
  Job job = job_with(R"("Update": {"MaxParallel": 3},)");
  job.task_groups.push_back({.name = "added"});
  apply_defaults(job);
  EXPECT_EQ(job.task_groups[1].update, job.task_groups[0].update);
}

TEST(JobDefaults, ServiceNamesAreFilledIn) {
  const Job job =
      job_with("", R"("Services": [{}],)", R"("Services": [{"Name": "${JOB}.${BASE}.${NOMAD_DC}"}],)");
  EXPECT_EQ(job.task_groups[0].services[0].name, "j-g");
  EXPECT_EQ(job.task_groups[0].tasks[0].services[0].name, "j.j-g-t.${NOMAD_DC}");
}

TEST(JobDefaults, TokensAreNotKept) {
  const Job job = job_with(R"("VaultToken": "hush", "ConsulToken": "hush",)");
  EXPECT_EQ(to_json(job).find("hush"), std::string::npos);
}

TEST(JobDefaults, AreIdempotentAndMakeEmptyBlocksSafeToValidate) {
  const std::string_view blocks = R"("Update": {}, "Migrate": {}, "Reschedule": {}, "Periodic": {}, "UI": {},
    "ParameterizedJob": {}, "Multiregion": {"Regions": [{}]}, "Spreads": [{}], "Affinities": [null],
    "TaskGroups": [null, {"Disconnect": {}, "Scaling": {}, "Consul": {}, "Volumes": {"v": null},
      "Networks": [{"ReservedPorts": [{}], "DynamicPorts": [null], "CNI": {}}],
      "Services": [{"CheckRestart": {}, "Checks": [{}], "Connect": {"Gateway": {}, "SidecarTask": {}}}],
      "Tasks": [null, {"Driver": "docker", "Config": 5, "Templates": [{"ChangeScript": {}, "Wait": {}}],
        "Artifacts": [{}], "Vault": {}, "VolumeMounts": [{}], "CSIPluginConfig": {}, "Identities": [{}, {}],
        "Secrets": [{}], "ScalingPolicies": [{}], "Actions": [{}], "Lifecycle": {}, "DispatchPayload": {},
        "Resources": {"Devices": [{"Affinities": [{}]}], "NUMA": {}}}]}])";
  for (const char* type : {"service", "batch", "system", "sysbatch", "other"}) {
    for (const std::string_view content : {blocks, std::string_view(R"("TaskGroups": [{"Tasks": [{}]}])")}) {
      const Job once = defaulted(fmt::format(R"({{"Type": "{}", {}}})", type, content));
      EXPECT_EQ(to_json(defaulted(to_json(once))), to_json(once));
      EXPECT_TRUE(defaulted(to_json(once, JsonStyle::stored)) == once);
      EXPECT_FALSE(refusal_of(validate_job(once)));
    }
  }
}

TEST(SameSpec, IgnoresOnlyWhatTheServerSets) {
  const Job job = job_with("");
  EXPECT_TRUE(
      same_spec(job, job_with(R"("Version": 4, "Status": "running", "Stable": true, "SubmitTime": 9,)")));
  EXPECT_FALSE(same_spec(job, job_with(R"("Stop": true,)")));
  EXPECT_FALSE(same_spec(job, job_with("", R"("Count": 2,)")));
}

TEST(NeedsReplacement, FollowsWhatRunningTasksDependOn) {
  struct Case {
    bool replaces;
    const char* in_job;
    const char* in_group;
    const char* in_task;
  };
  const Job before = job_with(R"("Meta": {"a": "1"},)");
  for (const Case& change : std::initializer_list<Case>{
           {false, R"("Priority": 60,)", R"("Count": 3, "Spreads": [{"Attribute": "x"}],)", ""},
           {false, "", R"("Update": {"Canary": 1}, "Services": [{}],)", R"("Constraints": [{}],)"},
           {false, "", "",
            R"("KillTimeout": 1, "LogConfig": {"MaxFiles": 2}, "RestartPolicy": {"Attempts": 1},)"},
           {false, "", R"("Meta": {"a": "1"},)", ""},
           {true, "", R"("Meta": {"a": "2"},)", ""},
           {true, "", R"("Networks": [{}],)", ""},
           {true, "", R"("EphemeralDisk": {"SizeMB": 400},)", ""},
           {true, "", "", R"("Env": {"a": "1"},)"},
           {true, "", "", R"("Config": {"command": "x"},)"},
           {true, "", "", R"("Resources": {"MemoryMB": 20},)"},
           {true, "", "", R"("LogConfig": {"Disabled": true},)"},
       }) {
    const Job after =
        job_with(std::string(change.in_job) + R"("Meta": {"a": "1"},)", change.in_group, change.in_task);
    EXPECT_EQ(needs_replacement(before, after, "g"), change.replaces) << change.in_group << change.in_task;
  }
  EXPECT_TRUE(needs_replacement(before, before, "absent"));
}

}  // namespace
}  // namespace berth
