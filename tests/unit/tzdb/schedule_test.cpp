#include "model/schedule.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tzdb/system_zones.hpp"

// Cron expressions and the machine's real time zones together.
namespace berth::tzdb {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Up to `count` launches after `start`, in UTC and without the final Z.
std::vector<std::string> launches(StringList crons, const std::string& start, size_t count,
                                  const std::string& zone = "UTC") {
  const Result<Schedule> schedule =
      Schedule::of({.specs = std::move(crons), .time_zone = zone}, system_zones().get());
  if (!schedule) return {schedule.error().message};
  std::vector<std::string> times;
  for (auto time = schedule->next_after(*parse_timestamp(start + "Z")); time && times.size() < count;
       time = schedule->next_after(*time)) {
    times.push_back(format_timestamp(*time));
    times.back().pop_back();
  }
  return times;
}

TEST(Schedule, ReadsEveryFormOfCron) {
  struct Case {
    const char* cron;
    const char* first;
    const char* second;
  };
  // From Friday, 15 January 2027.
  for (const auto& [cron, first, second] : std::vector<Case>{
           {"@hourly", "2027-01-15T09:00:00", "2027-01-15T10:00:00"},
           {"@daily", "2027-01-16T00:00:00", "2027-01-17T00:00:00"},
           {"@weekly", "2027-01-17T00:00:00", "2027-01-24T00:00:00"},
           {"@monthly", "2027-02-01T00:00:00", "2027-03-01T00:00:00"},
           {"@annually", "2028-01-01T00:00:00", "2029-01-01T00:00:00"},
           {"*/15 * * * * *", "2027-01-15T08:15:00", "2027-01-15T08:30:00"},
           {"*/40 * * * * * *", "2027-01-15T08:00:40", "2027-01-15T08:01:00"},
           {"50/7 * * * *", "2027-01-15T08:50:00", "2027-01-15T08:57:00"},
           {"00 22,08,13 * * *", "2027-01-15T13:00:00", "2027-01-15T22:00:00"},
           {"0 23-1/2 * * *", "2027-01-15T23:00:00", "2027-01-16T01:00:00"},
           {"0 0 ? * Sat-SUN", "2027-01-16T00:00:00", "2027-01-17T00:00:00"},
           {"0 0 * * 6-7", "2027-01-16T00:00:00", "2027-01-17T00:00:00"},
           {"0 0 * * 7-1", "2027-01-17T00:00:00", "2027-01-18T00:00:00"},
           {"0 0 20 * monday", "2027-01-18T00:00:00", "2027-01-20T00:00:00"},
           {"0 0 */10 * *", "2027-01-21T00:00:00", "2027-01-31T00:00:00"},
           {"0 0 31 * *", "2027-01-31T00:00:00", "2027-03-31T00:00:00"},
           {"0 0 29 feb *", "2028-02-29T00:00:00", "2032-02-29T00:00:00"},
           {"0 0 L * *", "2027-01-31T00:00:00", "2027-02-28T00:00:00"},
           {"0 0 LW * *", "2027-01-29T00:00:00", "2027-02-26T00:00:00"},
           {"0 0 17W * *", "2027-01-18T00:00:00", "2027-02-17T00:00:00"},
           {"0 0 1W 5,8 *", "2027-05-03T00:00:00", "2027-08-02T00:00:00"},
           {"0 0 31W * *", "2027-01-29T00:00:00", "2027-03-31T00:00:00"},
           {"0 0 * * 5L", "2027-01-29T00:00:00", "2027-02-26T00:00:00"},
           {"0 0 * * mon#5", "2027-03-29T00:00:00", "2027-05-31T00:00:00"},
           {"0 0 1 1 * 2030/5", "2030-01-01T00:00:00", "2035-01-01T00:00:00"},
       }) {
    EXPECT_THAT(launches({cron}, "2027-01-15T08:00:00", 2), ElementsAre(first, second)) << cron;
  }
}

TEST(Schedule, TakesTheEarliestOfSeveralCronsAndEachMomentOnce) {
  EXPECT_THAT(launches({"* * * * * 2020", "*/20 * * * *", "*/30 * * * *"}, "2027-01-15T08:25:00.5", 4),
              ElementsAre("2027-01-15T08:30:00", "2027-01-15T08:40:00", "2027-01-15T09:00:00",
                          "2027-01-15T09:20:00"));
}

TEST(Schedule, MayRunOut) {
  for (const char* zone : {"UTC", "Europe/Rome", "Asia/Tokyo"}) {
    EXPECT_THAT(launches({"0 0 30 2 *", "* * * * * 2026"}, "2027-01-15T08:00:00", 1, zone), IsEmpty())
        << zone;
  }
}

TEST(Schedule, SkipsATimeThatTheClocksLeapOver) {
  EXPECT_THAT(launches({"30 2 * * *"}, "2024-03-09T00:00:00", 2, "America/New_York"),
              ElementsAre("2024-03-09T07:30:00", "2024-03-11T06:30:00"));
  EXPECT_THAT(launches({"0 3 * * *"}, "2024-03-10T06:59:59", 1, "America/New_York"),
              ElementsAre("2024-03-10T07:00:00"));
  // Samoa had no 30 December.
  EXPECT_THAT(launches({"0 12 * * *"}, "2011-12-29T00:00:00", 2, "Pacific/Apia"),
              ElementsAre("2011-12-29T22:00:00", "2011-12-30T22:00:00"));
}

TEST(Schedule, RepeatsATimeThatTheClocksPassTwice) {
  EXPECT_THAT(launches({"30 1 * * *"}, "2024-11-03T00:00:00", 3, "America/New_York"),
              ElementsAre("2024-11-03T05:30:00", "2024-11-03T06:30:00", "2024-11-04T06:30:00"));
  EXPECT_THAT(launches({"30 1 3 11 * 2024"}, "2024-01-01T00:00:00", 3, "America/New_York"),
              ElementsAre("2024-11-03T05:30:00", "2024-11-03T06:30:00"));
  EXPECT_THAT(launches({"45 1 * * *"}, "2024-04-06T00:00:00", 2, "Australia/Lord_Howe"),
              ElementsAre("2024-04-06T14:45:00", "2024-04-06T15:15:00"));
}

TEST(Schedule, KeepsItsPaceThroughBothChangesAndBeyondTheZonesListOfThem) {
  for (const char* day : {"2024-03-31", "2024-10-27", "2060-03-28", "2060-10-31"}) {
    const auto at = [&](const char* time) { return fmt::format("{}T{}:00", day, time); };
    EXPECT_THAT(launches({"*/30 * * * *"}, at("00:00"), 4, "Europe/Rome"),
                ElementsAre(at("00:30"), at("01:00"), at("01:30"), at("02:00")));
  }
  EXPECT_THAT(launches({"0 12 1 1,7 * 2060"}, "2027-01-01T00:00:00", 2, "Europe/Rome"),
              ElementsAre("2060-01-01T11:00:00", "2060-07-01T10:00:00"));
}

TEST(TimeZones, AreKnownByNameAndNeverByPath) {
  for (const char* name : {"Europe/Rome", "Etc/GMT+5", "America/Argentina/Buenos_Aires", "Local"}) {
    EXPECT_TRUE(system_zones()->find(name)) << name;
  }
  for (const char* name : {"Europe/Rom", "Europe", "/usr/share/zoneinfo/UTC", "../zoneinfo/UTC", "libc:UTC",
                           "leapseconds", "Europe//Rome"}) {
    const Result<Ref<TimeZone>> zone = system_zones()->find(name);
    ASSERT_FALSE(zone) << name;
    EXPECT_THAT(zone.error().message, HasSubstr("is not a time zone"));
  }
}

}  // namespace
}  // namespace berth::tzdb
