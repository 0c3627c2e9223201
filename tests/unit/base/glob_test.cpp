#include "base/glob.hpp"

#include <gtest/gtest.h>

namespace berth {
namespace {

TEST(Glob, AStarStandsForAnyTextOrNone) {
  EXPECT_TRUE(matches_glob("*_TOKEN", "A_TOKEN"));
  EXPECT_TRUE(matches_glob("a*b*c", "a-b-b-c"));
  EXPECT_TRUE(matches_glob("a/*", "a/"));
  EXPECT_TRUE(matches_glob("*B*", "ABC"));
  EXPECT_FALSE(matches_glob("*_TOKEN", "A_TOKENS"));
  EXPECT_FALSE(matches_glob("a/*", "a"));
  EXPECT_FALSE(matches_glob("A", "AB"));
}

TEST(Glob, PartsDoNotOverlap) {
  EXPECT_FALSE(matches_glob("ab*bc", "abc"));
}

}  // namespace
}  // namespace berth
