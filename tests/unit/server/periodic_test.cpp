#include "launch_harness.hpp"
#include "model/time_zone.hpp"

namespace berth::server {
namespace {

class Periodic : public LaunchTest {
 protected:
  static std::string tick(const std::string& more = "", const std::string& cron = "@hourly",
                          const std::string& type = "batch") {
    return job_with("tick", fmt::format(R"(periodic {{; crons = ["{}"]; {}; }})", cron, more), type);
  }

  // The child that is launched this long after the clock's start.
  static std::string at(std::chrono::seconds offset) {
    return fmt::format("tick/periodic-{}", 1'800'000'000 + offset.count());
  }
};

TEST_F(Periodic, LaunchesAChildAtEachTimeAndRunsNothingItself) {
  add_node();
  submit(tick());
  executor.advance(1h - 1ns);
  EXPECT_THAT(ids("/v1/evaluations"), IsEmpty());
  executor.advance(1ns);
  ASSERT_THAT(placed_children("tick"), ElementsAre(at(1h)));
  EXPECT_FALSE(job(at(1h))->periodic);
  EXPECT_EQ(job(at(1h))->name, at(1h));
  EXPECT_EQ(state().find<Evaluation>(live(at(1h)).at(0)->eval_id)->triggered_by, Trigger::periodic_job);

  finish(at(1h));
  executor.advance(1h);
  EXPECT_EQ(counts("tick"), (ChildrenSummary{.running = 1, .dead = 1}));
  EXPECT_EQ(job("tick")->status, "running");
  EXPECT_EQ(call("PUT /v1/job/tick/evaluate").status, 400);
}

TEST_F(Periodic, ARestartNeitherDoublesNorDropsALaunch) {
  submit(tick());
  executor.advance(1h);
  stay_down(0s);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h)));

  // The crash comes after the launch and before its sync.
  storage->latency = 1s;
  executor.advance(1h);
  ASSERT_THAT(children("tick"), SizeIs(2));
  stay_down(10min);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h), at(2h)));
}

TEST_F(Periodic, OneLaunchStandsForAllThatWereMissed) {
  submit(tick());
  stay_down(50h + 30min);
  executor.advance(30min);
  EXPECT_THAT(children("tick"), ElementsAre(at(50h + 30min), at(51h)));
}

TEST_F(Periodic, ALaunchThatCouldNotBeStoredIsMadeOnceItCan) {
  submit(tick());
  storage->fault = failure("the disk is full");
  executor.advance(1h + 5s);
  storage->fault.reset();
  executor.advance(5s);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h)));
}

TEST_F(Periodic, NoticesAStepForwardAndRepeatsNothingAfterAStepBack) {
  submit(tick());
  executor.step_wall_clock(65min);
  executor.advance(10s);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h)));
  executor.step_wall_clock(-2h);
  executor.advance(3h);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h), at(2h)));
}

TEST_F(Periodic, RecoversFromAClockThatWasFarAhead) {
  submit(tick());
  executor.step_wall_clock(24h * 365);
  executor.advance(10s);
  executor.step_wall_clock(-24h * 365);
  executor.advance(1h);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h), at(24h * 365 + 10s)));
}

TEST_F(Periodic, ProhibitOverlapSkipsUntilTheLastTaskHasEnded) {
  ScriptedNode& node = add_node();
  submit(tick("prohibit_overlap = true"));
  executor.advance(2h);
  EXPECT_THAT(*job("tick")->status_description, HasSubstr("skipped the launch of 2027-01-15T10:00:00Z"));
  call("DELETE /v1/job/" + at(1h) + "?purge=true");
  executor.advance(1h);
  EXPECT_THAT(children("tick"), IsEmpty());

  act(node);
  executor.advance(1h);
  EXPECT_THAT(children("tick"), ElementsAre(at(4h)));
  EXPECT_EQ(job("tick")->status_description, "");
}

TEST_F(Periodic, AChildThatEndedWhileTheServerWasDownCostsNoLaunch) {
  ScriptedNode& node = add_node();
  submit(tick("prohibit_overlap = true"));
  executor.advance(1h);
  act(node);
  stay_down(61min);
  executor.advance(5s);
  finish(at(1h));
  executor.advance(1s);
  EXPECT_THAT(children("tick"), ElementsAre(at(1h), at(2h)));

  stay_down(1h);
  executor.advance(31s);
  EXPECT_THAT(*job("tick")->status_description, HasSubstr("skipped"));
}

TEST_F(Periodic, ForceIgnoresOverlapAndLeavesTheScheduleAlone) {
  submit(tick("prohibit_overlap = true"));
  executor.advance(1h);
  EXPECT_EQ(launch("tick/periodic/force"), at(1h) + "-2");
  EXPECT_EQ(launch("tick/periodic/force"), at(1h) + "-3");
  EXPECT_EQ(counts("tick"), ChildrenSummary{.pending = 3});
}

TEST_F(Periodic, TimeSpentStoppedDisabledOrOnAnotherScheduleIsNotMadeUp) {
  submit(tick("enabled = false"));
  EXPECT_THAT(call("PUT /v1/job/tick/periodic/force").body, HasSubstr("enabled = false"));
  executor.advance(90min);
  submit(tick());
  call("DELETE /v1/job/tick");
  EXPECT_THAT(call("PUT /v1/job/tick/periodic/force").body, HasSubstr("is stopped"));
  executor.advance(1h);
  submit(tick("", "@daily"));
  executor.advance(1h);
  submit(tick());
  EXPECT_THAT(children("tick"), IsEmpty());
  executor.advance(30min);
  EXPECT_THAT(children("tick"), ElementsAre(at(4h)));
}

TEST_F(Periodic, ChildrenOutliveTheirParentAndThenAllIsCollected) {
  add_node();
  submit(tick());
  executor.advance(2h);
  finish(at(1h));
  call("DELETE /v1/job/tick");
  call("PUT /v1/system/gc");
  EXPECT_THAT(placed_children("tick"), ElementsAre(at(2h)));
  EXPECT_EQ(counts("tick"), (ChildrenSummary{.running = 1, .dead = 1}));

  call("DELETE /v1/job/tick?purge=true");
  submit(tick("enabled = false"));
  finish(at(2h));
  EXPECT_EQ(counts("tick"), ChildrenSummary{});
  call("DELETE /v1/job/tick");
  call("PUT /v1/system/gc");
  for (const char* table : {"jobs", "job_versions", "evaluations", "timetables", "child_turns"}) {
    EXPECT_THAT(disk[table], IsEmpty()) << table;
  }
}

TEST_F(Periodic, AFinishedSysbatchChildStaysFinishedAndIsCollected) {
  add_node();
  submit(tick("", "@hourly", "sysbatch"));
  executor.advance(1h);
  finish(at(1h));
  EXPECT_THAT(add_node().assigned, IsEmpty());
  call("PUT /v1/system/gc");
  EXPECT_THAT(ids("/v1/jobs"), ElementsAre("tick"));
}

TEST_F(Periodic, AJobCannotBecomeOrCeaseToBeOne) {
  submit(tick());
  EXPECT_THAT(refusal_of(job_with("tick", "")), HasSubstr("cannot lose a periodic block"));
  submit(job_with("once", ""));
  EXPECT_THAT(refusal_of(job_with("once", "parameterized {}")),
              HasSubstr("cannot gain a parameterized block"));
  EXPECT_THAT(call("PUT /v1/job/once/periodic/force").body, HasSubstr("is not periodic"));
}

struct HalfHourAhead final : TimeZone, TimeZones {
  std::chrono::seconds offset_at(std::chrono::sys_seconds /*time*/) const override { return 30min; }
  std::optional<std::chrono::sys_seconds> next_change(std::chrono::sys_seconds /*time*/) const override {
    return {};
  }
  Result<Ref<TimeZone>> find(std::string_view name) const override {
    if (name != "Half/Hour") return invalid("no such zone");
    return std::make_shared<const HalfHourAhead>();
  }
};

TEST_F(Periodic, KeepsToItsZoneAndSaysSoIfThatIsLost) {
  settings.time_zones = std::make_shared<HalfHourAhead>();
  restart();
  EXPECT_THAT(refusal_of(tick(R"(time_zone = "Mars/Base")")), HasSubstr("no such zone"));
  submit(tick(R"(time_zone = "Half/Hour")"));
  executor.advance(1h);
  EXPECT_THAT(children("tick"), ElementsAre(at(30min)));

  settings.time_zones.reset();
  stay_down(1h);
  EXPECT_THAT(*job("tick")->status_description, HasSubstr(R"(launches nothing: time zone "Half/Hour")"));
  EXPECT_THAT(children("tick"), SizeIs(1));
}

}  // namespace
}  // namespace berth::server
