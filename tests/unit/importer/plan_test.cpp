#include "importer/plan.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "importer/job_translation.hpp"

namespace berth::importer {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* single = "single-node-writer";

// "verdict: reasons and warnings"
std::string outcome_in(const Plan& plan, const std::string& name) {
  for (const Step& step : plan.steps) {
    const Finding& found = step.finding;
    if (found.name != name) continue;
    return fmt::format("{}: {} {}", to_string(found.verdict), join(found.reasons, " "),
                       join(found.warnings, " "));
  }
  return "not planned";
}

auto is(const std::string& verdict, const std::string& text = "") {
  return AllOf(StartsWith(verdict + ":"), HasSubstr(text));
}

Job job_named(const std::string& id, const std::string& namespace_ = "default") {
  const Task task{.name = "t", .driver = "docker", .config = {R"({"image":"x"})"}};
  return {.namespace_ = namespace_,
          .id = id,
          .task_groups = {{.name = "g", .tasks = {task}}},
          .status = "running"};
}

Job user_of(const std::string& source, const std::string& id, const std::string& mode = single,
            const std::string& namespace_ = "default") {
  Job job = job_named(id, namespace_);
  job.task_groups[0].volumes["v"] = {
      .name = "v", .type = "csi", .source = source, .access_mode = mode, .attachment_mode = "file-system"};
  return job;
}

VolumeRequest& request_of(StoredJob& stored) {
  return stored.job.task_groups[0].volumes["v"];
}

StoredCsiVolume volume_on(const std::string& disk, const std::string& id,
                          const std::string& namespace_ = "default") {
  return {.volume = {.id = {id},
                     .namespace_ = namespace_,
                     .external_id = {disk},
                     .plugin_id = "p",
                     .requested_capabilities = {{"file-system", single}}},
          .provider = "cloud",
          .has_controller = true};
}

// The job "db" has been stopped in Nomad and is asked for. Both clusters have its volume, which is free.
class Moving : public ::testing::Test {
 protected:
  Moving() {
    nomad.jobs = {{user_of("data", "db")}};
    nomad.jobs[0].job.stop = true;
    nomad.csi_volumes = berth.csi_volumes = {volume_on("disk-1", "data")};
    berth.plugins["p"].is_ready = true;
  }

  std::string outcome(const std::string& name = "db") const {
    const Result<Plan> plan = plan_workloads(nomad, berth, options);
    return plan ? outcome_in(*plan, name) : plan.error().message;
  }

  Workloads nomad;
  Workloads berth;
  Options options{.jobs = {"db"}};
};

TEST_F(Moving, AStoppedJobStartsOnlyByName) {
  EXPECT_THAT(outcome(), is("import"));
  const auto request = std::get<JobRegisterRequest>(plan_workloads(nomad, berth, options)->steps[0].object);
  EXPECT_FALSE(is_stopped(*request.job));
  EXPECT_TRUE(request.enforce_index);
  options.jobs = {};
  EXPECT_THAT(outcome(), is("skipped", "an import with `-apply db`"));
  options.jobs = {"bd"};
  EXPECT_THAT(outcome(), HasSubstr(R"(Nomad has no job "bd")"));
}

TEST_F(Moving, AClaimHoldsItUntilTheReleaseIsDone) {
  StoredCsiVolume& volume = nomad.csi_volumes[0];
  volume.access_mode = single;
  volume.writers = {"12345678-9"};
  EXPECT_THAT(outcome(), is("held", "allocation 12345678 has a claim"));
  std::swap(volume.readers, volume.writers);
  EXPECT_THAT(outcome(), is("held", "has a claim"));
  volume.readers = {};
  EXPECT_THAT(outcome(), is("held", "still releasing"));
}

TEST_F(Moving, AnyJobThatMayClaimLaterHoldsIt) {
  Job& other = nomad.jobs.emplace_back(user_of("data", "it's")).job;
  other.task_groups[0].count = 0;
  other.status = "dead";
  EXPECT_THAT(outcome(), is("held", R"(run `nomad job stop 'it'\''s'`)"));
  other.type = "batch";
  EXPECT_THAT(outcome(), is("import"));
  other.parameterized_job.emplace();
  EXPECT_THAT(outcome(), is("held"));
  other.stop = true;
  EXPECT_THAT(outcome(), is("import"));
}

TEST_F(Moving, AnotherNameForTheDiskHoldsIt) {
  nomad.jobs.push_back({user_of("twin", "report", single, "shop")});
  StoredCsiVolume& twin = nomad.csi_volumes.emplace_back(volume_on("disk-1", "twin", "shop"));
  EXPECT_THAT(outcome(), is("held", "nomad job stop -namespace=shop report"));
  twin.volume.plugin_id = "second";
  EXPECT_THAT(outcome(), is("held"));
  twin.provider = "another cloud";
  EXPECT_THAT(outcome(), is("import"));

  twin = volume_on("disk-2", "twin", "shop");
  twin.volume.context = nomad.csi_volumes[0].volume.context = {{"share", "/export"}};
  EXPECT_THAT(outcome(), is("import"));
  twin.has_controller = nomad.csi_volumes[0].has_controller = false;
  EXPECT_THAT(outcome(), is("held"));

  twin = volume_on("disk-1", "twin", "shop");
  nomad.csi_volumes.erase(nomad.csi_volumes.begin());
  EXPECT_THAT(outcome(), is("held", "shop/twin")) << "only Berth has the first name";
}

TEST_F(Moving, EveryIndexOfAPerAllocVolumeCounts) {
  request_of(nomad.jobs[0]).per_alloc = true;
  nomad.csi_volumes = berth.csi_volumes = {volume_on("a", "data[0]"), volume_on("b", "data[7]"),
                                           volume_on("c", "data"), volume_on("d", "data2[0]")};
  nomad.csi_volumes[2].writers = nomad.csi_volumes[3].writers = {"x"};
  EXPECT_THAT(outcome(), is("import"));
  nomad.csi_volumes[1].writers = {"x"};
  EXPECT_THAT(outcome(), is("held", "data[7]"));
}

TEST_F(Moving, ALostAllocationHoldsItUntilItsNodeIsVouchedFor) {
  nomad.stragglers = {{"12345678", "n1", "lost", "g", share(user_of("data", "purged"))}};
  EXPECT_THAT(outcome(), is("held", "-node-off=n1"));
  options.nodes_off = {"n1"};
  EXPECT_THAT(outcome(), is("import"));
  nomad.stragglers[0].client_status = "pending";
  EXPECT_THAT(outcome(), is("held", "wait for it to end"));
}

TEST_F(Moving, TheProviderIsBelieved) {
  berth.plugins["p"].attachments["disk-1"] = {"i-1"};
  EXPECT_THAT(outcome(), is("held", R"(attached to "i-1")"));
  berth.csi_volumes[0].attached_to = {"i-1"};
  EXPECT_THAT(outcome(), is("import"));
  berth.plugins["p"].listing_fault = "timeout";
  EXPECT_THAT(outcome(), is("held", "timeout"));
}

TEST_F(Moving, WhatCannotBeReadHoldsOnlyJobsWithVolumes) {
  nomad.unread = {"a namespace"};
  nomad.jobs.push_back({job_named("web")});
  options.jobs.emplace_back("web");
  EXPECT_THAT(outcome(), is("held", "not known to be free"));
  EXPECT_THAT(outcome("web"), is("import"));
}

TEST_F(Moving, OnlyModesThatAllowItShareADisk) {
  const std::string readers = "multi-node-reader-only";
  const std::string one_writer = "multi-node-single-writer";
  const std::string writers = "multi-node-multi-writer";
  const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
      {writers, writers, "import"},    {readers, one_writer, "import"},
      {one_writer, readers, "import"}, {one_writer, one_writer, "held"},
      {writers, one_writer, "held"},   {one_writer, writers, "held"},
      {writers, single, "held"},       {single, readers, "held"},
      {writers, "", "held"},           {"single-node-reader-only", "single-node-reader-only", "held"},
  };
  nomad.jobs.emplace_back();
  for (const auto& [in_berth, in_nomad, verdict] : cases) {
    request_of(nomad.jobs[0]).access_mode = in_berth;
    request_of(nomad.jobs[0]).read_only = in_berth.ends_with("only");
    nomad.jobs[1] = {user_of("data", "other", in_nomad)};
    EXPECT_THAT(outcome(), is(verdict)) << in_berth << " beside " << in_nomad;
  }
}

TEST_F(Moving, AJobFollowsItsVolumeWhichFollowsItsPlugin) {
  berth = {};
  EXPECT_THAT(outcome("data"), is("held", "no healthy plugin"));
  EXPECT_THAT(outcome(), is("held", "it needs the CSI volume"));
  Job plugin = job_named("plugin");
  plugin.task_groups[0].tasks[0].csi_plugin_config = {.id = "p", .type = "monolith"};
  nomad.jobs.push_back({plugin});
  options.jobs.emplace_back("plugin");
  EXPECT_THAT(outcome("data"), is("follows"));
  EXPECT_THAT(outcome(), is("follows"));
  berth.plugins["p"].is_ready = true;
  EXPECT_THAT(outcome("data"), is("import", "its secrets"));
  EXPECT_THAT(outcome(), is("follows"));
  nomad.csi_volumes = {};
  EXPECT_THAT(outcome(), is("held", "neither cluster has"));
}

TEST_F(Moving, AVolumeIsNotRegisteredUnderAJobThatWaitsForIt) {
  berth.csi_volumes = {};
  nomad.csi_volumes[0].writers = {"x"};
  EXPECT_THAT(outcome("data"), is("import"));
  berth.jobs = {{user_of("data", "eager")}};
  EXPECT_THAT(outcome("data"), is("held", R"("eager" would start on it)"));
}

TEST_F(Moving, AVolumeFileGivesWhatNomadWithholds) {
  berth.csi_volumes = {};
  CsiVolume& volume = nomad.csi_volumes[0].volume;
  volume.mount_options = {"ext4", {"[REDACTED]"}};
  const CsiTopology west{{{"zone", "west"}}};
  volume.requested_topologies = {.required = {west, {{{"zone", "east"}}}}};
  volume.topologies = {{}, west};
  EXPECT_THAT(outcome("data"), is("held", "mount_flags cannot be read"));
  options.volume_files = {
      {.id = {"data"}, .mount_options = {{"", {"pass=hush"}}}, .secrets = {{"key", "hush"}}}};
  EXPECT_THAT(outcome("data"), AllOf(is("import"), Not(HasSubstr("hush")), Not(HasSubstr("secrets"))));
  const auto sent = std::get<CsiVolume>(plan_workloads(nomad, berth, options)->steps[1].object);
  EXPECT_EQ(sent.mount_options, CsiMountOptions("ext4", {"pass=hush"}));
  EXPECT_EQ(sent.secrets.at("key"), "hush");
  EXPECT_THAT(sent.requested_topologies->required, ElementsAre(west));
  berth.csi_volumes = nomad.csi_volumes;
  EXPECT_THAT(outcome("data"), is("present", "berth volume register"));
  options.volume_files[0].namespace_ = "shop";
  EXPECT_THAT(outcome(), HasSubstr("fits no volume"));
}

TEST_F(Moving, AVolumeOfTheSameIdOnAnotherDiskHoldsIt) {
  berth.csi_volumes[0].volume.external_id = {"disk-2"};
  EXPECT_THAT(outcome("data"), is("held", "another disk"));
  EXPECT_THAT(outcome(), is("held"));
}

TEST_F(Moving, AHostVolumeHasOneClusterAtATime) {
  nomad.jobs.push_back({job_named("other")});
  request_of(nomad.jobs[0]) = request_of(nomad.jobs[1]) = {.name = "v", .type = "host", .source = "dir"};
  EXPECT_THAT(outcome(), is("import"));
  request_of(nomad.jobs[1]).access_mode = "single-node-single-writer";
  EXPECT_THAT(outcome(), is("held", "nomad job stop other"));
  nomad.jobs.pop_back();
  nomad.jobs[0].job.stop = false;
  EXPECT_THAT(outcome(), is("held", "nomad job stop db"));
  request_of(nomad.jobs[0]).read_only = true;
  EXPECT_THAT(outcome(), is("import"));
  nomad.host_volumes = {{{.namespace_ = "default", .name = "dir", .host_path = "/srv"}, "n1"}};
  EXPECT_THAT(outcome(), is("held", R"(host volume "dir on n1")"));
  berth.node_ids = {{"n1", "id"}};
  EXPECT_THAT(outcome(), is("follows"));
  berth.host_volumes = nomad.host_volumes;
  EXPECT_THAT(outcome(), is("import"));
  berth.host_volumes[0].volume.host_path = "/elsewhere";
  EXPECT_THAT(outcome(), is("held", R"(host volume "dir on n1")"));
}

TEST_F(Moving, WorkIsNotDoneTwice) {
  Job& job = (nomad.jobs = {{job_named("db")}})[0].job;
  job.type = "batch";
  EXPECT_THAT(outcome(), is("held", "both clusters"));
  job.status = "dead";
  nomad.stragglers = {{"12345678", "n1", "unknown", "g", share(Job(job))}};
  EXPECT_THAT(outcome(), is("held", "may be doing its work"));
  options.nodes_off = {"n1"};
  EXPECT_THAT(outcome(), is("import"));
  options.jobs = {};
  EXPECT_THAT(outcome(), is("skipped", "a second time"));
  job.periodic = {.specs = {"@daily"}, .spec_type = "cron"};
  EXPECT_THAT(outcome(), is("held", "both clusters"));
  job.parent_id = "parent";
  EXPECT_EQ(outcome(), "not planned");
}

TEST_F(Moving, WhatBerthHasIsKeptAndStillWatched) {
  berth.jobs = {{as_submitted(nomad.jobs[0].job)}};
  EXPECT_THAT(outcome(), is("present"));
  berth.jobs[0].job.priority = 70;
  EXPECT_THAT(outcome(), is("differs"));
  options.overwrite = true;
  EXPECT_THAT(outcome(), is("import", "replaces"));
  options.jobs = {};
  EXPECT_THAT(outcome(), is("differs")) << "a stopped job replaces nothing unasked";
  options.overwrite = false;
  nomad.jobs[0].job.stop = false;
  EXPECT_THAT(outcome(), is("held", "it runs in Berth although"));
  berth.jobs[0].job.stop = true;
  EXPECT_THAT(outcome(), is("skipped", "stopped in Berth"));
}

TEST_F(Moving, WhatBerthWouldNotHonourIsNamed) {
  const Result<StoredJob> read =
      read_stored_job(R"({"ID":"db","Namespace":"default","Future":1,"TaskGroups":[{
    "Name":"g","Services":[{"Name":"s","Namespace":"default"}],
    "Constraints":[{"LTarget":"${attr.consul.version}","Operand":"semver","RTarget":">= 1.8.0"},
                   {"LTarget":"${attr.consul.version}","Operand":"semver","RTarget":">= 1.20"}],
    "Tasks":[{"Name":"t","Driver":"docker","Config":{"image":"x"},"Resources":{"NUMA":{"Affinity":"none"}},
              "ScalingPolicies":[{"Type":"vertical_cpu","Min":0,"Max":-1}]}]}]})");
  nomad.jobs = {*read};
  EXPECT_THAT(outcome(), AllOf(is("import", "numa"), HasSubstr("Future"), Not(HasSubstr("Namespace"))));
  EXPECT_THAT(as_submitted(read->job).task_groups[0].constraints,
              ElementsAre(::testing::Field(&Constraint::r_target, ">= 1.20")));
  nomad.jobs[0].job.task_groups[0].services[0].connect.emplace().native = true;
  EXPECT_THAT(outcome(), is("refused", "Connect"));
}

TEST(MovingSettings, KeepWhatBerthHasAndShowNoSecret) {
  Settings nomad{
      .namespaces = {{.name = "default", .description = "Nomad's"}, {.name = "shop", .quota = "small"}},
      .node_pools = {{.name = "all"}, {.name = "gpu", .description = "Fast"}},
      .policies = {{.name = "good", .rules = R"(node { policy = "read" })"},
                   {.name = "bad", .rules = "node {"}},
      .variables = {{.namespace_ = "shop", .path = "a", .items = {{"k", "hush"}}},
                    {.namespace_ = "shop", .path = "b", .items = {{"k", "hush"}}, .lock = VariableLock()}},
      .has_acls = true,
      .tokens = 2};
  Settings berth{
      .namespaces = {{.name = "default", .description = "Berth's"}},
      .node_pools = {{.name = "gpu"}},
      .variables = {{.namespace_ = "shop", .path = "a", .modify_index = 9, .items = {{"k", "newer"}}}}};
  const Plan plan = plan_settings(nomad, berth, {});
  EXPECT_THAT(outcome_in(plan, "default"), is("present"));
  EXPECT_THAT(outcome_in(plan, "shop"), is("import", "no quotas"));
  EXPECT_EQ(outcome_in(plan, "all"), "not planned");
  EXPECT_THAT(outcome_in(plan, "gpu"), is("import"));
  EXPECT_THAT(outcome_in(plan, "good"), is("held", "ACLs are off"));
  EXPECT_THAT(outcome_in(plan, "bad"), is("refused", "rules:1"));
  EXPECT_THAT(outcome_in(plan, "a"), AllOf(is("differs"), Not(HasSubstr("hush"))));
  EXPECT_THAT(outcome_in(plan, "b"), AllOf(is("held", "-expose-variables"), HasSubstr("its lock stays")));
  EXPECT_THAT(plan.remarks, ElementsAre(HasSubstr("2 ACL tokens"), HasSubstr("Berth has not")));

  const Plan forced = plan_settings(nomad, berth, {.overwrite = true, .exposes_variables = true});
  EXPECT_THAT(outcome_in(forced, "a"), is("import"));
  EXPECT_EQ(std::get<Variable>(forced.steps[5].object).modify_index, 9U);
  const Options for_one_job{.overwrite = true, .exposes_variables = true, .jobs = {"db"}};
  EXPECT_THAT(outcome_in(plan_settings(nomad, berth, for_one_job), "a"), is("differs"));
}

}  // namespace
}  // namespace berth::importer
