#include "server/slices.hpp"

#include <stdexcept>

#include <gtest/gtest.h>

#include "support/fake_executor.hpp"

namespace berth::server {
namespace {

TEST(SlicedWork, LetsOtherWorkInAndGoesOnToTheEnd) {
  testing::FakeExecutor executor;
  int left = 10'000;
  int left_for_other = 0;
  SlicedWork work(executor, [&] { return --left > 0; });
  work.wake();
  executor.post([&] { left_for_other = left; });
  executor.settle();
  EXPECT_GT(left_for_other, 0);
  EXPECT_EQ(left, 0);
}

TEST(SlicedWork, CanBeWokenAfterAStepHasThrown) {
  testing::FakeExecutor executor;
  int steps = 0;
  SlicedWork work(executor, [&] {
    if (++steps == 1) throw std::runtime_error("a fault");
    return false;
  });
  work.wake();
  EXPECT_THROW(executor.settle(), std::runtime_error);
  work.wake();
  executor.settle();
  EXPECT_EQ(steps, 2);
}

}  // namespace
}  // namespace berth::server
