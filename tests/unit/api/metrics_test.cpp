#include <gmock/gmock.h>

#include "api/server_metrics.hpp"

namespace berth::api {
namespace {

using ::testing::HasSubstr;

TEST(MetricsText, GroupsEachNameAndEscapesLabels) {
  Metrics metrics;
  const MetricWriter out = MetricWriter(metrics).under("a");
  out.with({{"job", "x\"\\\ny"}, {"task", "é"}}).gauge("b", 1.5);
  out.counter("c", 2);
  out.with({{"job", "\xff"}}).gauge("b", 0);
  EXPECT_EQ(to_prometheus(metrics),
            "# TYPE a_b gauge\n"
            R"(a_b{job="x\"\\\ny",task="é"} 1.5)"
            "\na_b{job=\"?\"} 0\n# TYPE a_c counter\na_c 2\n");
  const std::string json = to_nomad_json(metrics, Timestamp(1500ms));
  EXPECT_THAT(json, HasSubstr(R"({"Timestamp":"1970-01-01 00:00:01 +0000 UTC","Gauges":[{"Name":"a.b")"));
  EXPECT_THAT(json, HasSubstr(R"("Counters":[{"Name":"a.c","Count":1,"Rate":0,"Sum":2,)"));
}

TEST(MetricsText, TheLongestPrefixDecides) {
  const MetricFilter filter{{"+nomad.client.host", "-nomad.client", "+nomad"}, false};
  EXPECT_TRUE(filter.admits("nomad.client.host.cpu.idle"));
  EXPECT_FALSE(filter.admits("nomad.client.uptime"));
  EXPECT_TRUE(filter.admits("nomad.runtime.sys_bytes"));
  EXPECT_FALSE(filter.admits("berth.nodes"));
}

TEST(MetricsText, AChildIsLabelledWithItsParent) {
  EXPECT_EQ(job_labels("a/dispatch-1-b", "a"),
            (Labels{{"job", "a/dispatch-1-b"}, {"parent_id", "a"}, {"dispatch_id", "1-b"}}));
}

TEST(StateMetrics, CountEvaluationsAndTheWaitsForVolumes) {
  const Timestamp now(1000s);
  store::State state;
  state.put(share(Job{.namespace_ = "default", .id = "web", .type = "service", .status = "pending"}));
  state.put(share(JobSummary{"web", "default", {{"app", {.queued = 2}}}}));
  const Evaluation pending{.id = "a", .namespace_ = "default", .job_id = "web", .type = "service"};
  Evaluation delayed = pending;
  delayed.id = "b";
  delayed.wait_until = now + 1s;
  state.put(share(pending));
  state.put(share(delayed));
  state.put(share(CsiClaim{.id = "c", .plugin_id = "ebs", .create_time = now - 30s}));
  state.put(share(CsiClaim{
      .id = "d", .plugin_id = "ebs", .step = ClaimStep::granted, .mount = {.step = MountStep::published}}));

  Metrics metrics;
  state_metrics(state, now, true)(MetricWriter(metrics));
  const std::string text = to_prometheus(metrics);
  for (const char* line :
       {R"(nomad_nomad_job_summary_queued{job="web",namespace="default",task_group="app"} 2)",
        "nomad_nomad_job_status_pending 1", "nomad_nomad_broker_service_ready 1",
        "nomad_nomad_broker_total_waiting 1", "nomad_nomad_blocked_evals_total_blocked 0",
        R"(berth_csi_claims{plugin_id="ebs",step="granted"} 1)", R"(berth_csi_waits{plugin_id="ebs"} 1)",
        R"(berth_csi_longest_wait_seconds{plugin_id="ebs"} 30)"}) {
    EXPECT_THAT(text, HasSubstr(std::string(line) + "\n"));
  }
}

}  // namespace
}  // namespace berth::api
