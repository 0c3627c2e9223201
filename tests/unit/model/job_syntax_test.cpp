#include <csignal>

#include <gtest/gtest.h>

#include "model/cron.hpp"
#include "model/signals.hpp"
#include "model/version_constraint.hpp"

namespace berth {
namespace {

TEST(VersionConstraint, ComparesByEitherSetOfRules) {
  struct Case {
    const char* constraint;
    const char* version;
    bool by_version;
    bool by_semver;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"1.2", "v1.2.0+build", true, true},
           {">= 1.2, < 2", "1.10.0", true, true},
           {">= 1.2, < 2", "2.0.0", false, false},
           {"!= 1.0", "1.0.1", true, true},
           {">= 1.0", "1.1.0-beta1", false, true},
           {">= 1.1.0", "1.1.0-beta1", false, false},
           {"> 1.1.0-beta.2", "1.1.0-beta.10", true, true},
           {"> 1.1.0-beta", "1.1.0-5", false, false},
           {">= 1.0.0-a", "1.1.0-a", false, true},
           {">= 1.0", "linux", false, false},
           {">= 1.0", "99999999999999999999", false, false},
       }) {
    EXPECT_EQ(VersionConstraint::parse(each.constraint, VersionRules::version)->allows(each.version),
              each.by_version)
        << each.constraint << " " << each.version;
    EXPECT_EQ(VersionConstraint::parse(each.constraint, VersionRules::semver)->allows(each.version),
              each.by_semver)
        << each.constraint << " " << each.version;
  }
}

TEST(VersionConstraint, PessimisticBoundFreesTheLastNumber) {
  const auto allows = [](const char* constraint, const char* version) {
    return VersionConstraint::parse(constraint, VersionRules::version)->allows(version);
  };
  EXPECT_TRUE(allows("~> 1.2", "1.9.1"));
  EXPECT_FALSE(allows("~> 1.2", "2.0"));
  EXPECT_TRUE(allows("~> 1.2.3", "1.2.9"));
  EXPECT_FALSE(allows("~> 1.2.3", "1.3.0"));
  EXPECT_FALSE(allows("~> 1.2.3", "1.2.2"));
}

TEST(VersionConstraint, RefusesMalformedBounds) {
  for (const char* text : {"", ">=", "1.", "1..2", ">= 1,", "=> 1", "x", "1.0+", "~> 1.0"}) {
    EXPECT_FALSE(VersionConstraint::parse(text, VersionRules::semver)) << text;
  }
}

TEST(Cron, KnowsItsForms) {
  for (const char* text : {"@daily", "*/5 * * * *", "0 0 L * 5L", "0 0 1W JAN-mar mon#2", "0 0 * * * 2030",
                           "*/15 * * * * * *", "1,2,10-20/5  0 ? * 7"}) {
    EXPECT_TRUE(Cron::parse(text)) << text;
  }
  for (const char* text :
       {"", "@reboot", "* * * *", "60 * * * *", "*/0 * * * *", "1, * * * *", "* * 0 * *", "* * * foo *",
        "0 0 * * * 5", "0 0 * * * 2031-2030", "0 0 * * 1#6", "1-2-3 * * * *", "* * , * ,"}) {
    EXPECT_FALSE(Cron::parse(text)) << text;
  }
}

TEST(Signals, AreKnownByName) {
  EXPECT_EQ(parse_signal("SIGTERM"), SIGTERM);
  EXPECT_EQ(parse_signal("hup"), SIGHUP);
  EXPECT_EQ(parse_signal("SIG"), std::nullopt);
}

}  // namespace
}  // namespace berth
