#include "net/event_loop.hpp"

#include <csignal>
#include <future>
#include <set>
#include <stdexcept>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include "loopback.hpp"
#include "net/system_random.hpp"
#include "net/worker_pool.hpp"

namespace berth::net {
namespace {

TEST(EventLoop, RunsPostsAndTimersInOrderAndSurvivesAThrow) {
  EventLoop loop;
  std::string order;
  const Subscription later = loop.after(20ms, [&] { order += 'd'; });
  Subscription cancelled = loop.after(15ms, [&] { order += 'x'; });
  const Subscription never = loop.after(Duration::max(), [&] { order += 'x'; });
  loop.post([&] { order += 'a'; });
  loop.post([] { throw std::runtime_error("bug"); });
  loop.post([&] { order += 'b'; });
  cancelled = {};
  EXPECT_EQ(order, "");
  ASSERT_TRUE(run_until(loop, [&] { return order.size() == 3; }));
  EXPECT_EQ(order, "abd");
}

TEST(EventLoop, LongWorkYieldsToInputButIsNotStarvedByIt) {
  std::string order;
  std::function<void()> flood;
  EventLoop loop;
  flood = [&] { loop.post(flood); };
  loop.post_behind_input([&] {
    order += 'b';
    loop.post(flood);
    loop.post_behind_input([&] {
      order += 'c';
      loop.stop();
    });
  });
  loop.post([&] { order += 'a'; });
  loop.run();
  EXPECT_EQ(order, "abc");
}

TEST(EventLoop, ASubscriptionMayEndItselfOrOutliveTheLoop) {
  Subscription outliving;
  EventLoop loop;
  const auto held = std::make_shared<int>(0);
  outliving = loop.after(1h, [] {});
  Subscription timer;
  timer = loop.after(0s, [&timer, held] {
    timer = {};
    ++*held;
  });
  ASSERT_TRUE(run_until(loop, [&] { return *held == 1; }));
  EXPECT_EQ(held.use_count(), 1);
}

TEST(EventLoop, WatchesADescriptorOnceAndLeavesItsFlagsAlone) {
  EventLoop loop;
  const Descriptor event(eventfd(1, EFD_CLOEXEC));
  for (int round = 1, calls = 0; round <= 3; ++round) {
    Subscription watch = loop.when_readable(event.get(), [] { ADD_FAILURE() << "replaced"; });
    watch = loop.when_readable(event.get(), [&] { ++calls; });
    EXPECT_TRUE(run_until(loop, [&] { return calls == round; }));
  }
  EXPECT_EQ(fcntl(event.get(), F_GETFL) & O_NONBLOCK, 0);
}

TEST(EventLoop, DeliversSignalsAndDefusesSigpipe) {
  EventLoop loop;
  int calls = 0;
  const Subscription caught = loop.on_signal(SIGUSR1, [&] { ++calls; });
  for (int round = 1; round <= 2; ++round) {
    ASSERT_EQ(raise(SIGUSR1), 0);
    EXPECT_TRUE(run_until(loop, [&] { return calls == round; }));
  }
  ASSERT_EQ(raise(SIGPIPE), 0);
  struct sigaction action{};
  sigaction(SIGPIPE, nullptr, &action);
  EXPECT_NE(action.sa_handler, SIG_IGN) << "tasks would inherit that";
}

TEST(EventLoop, SlowWorkDoesNotStarveOtherKinds) {
  EventLoop loop;
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future().share();
  constexpr size_t flood = 2 * WorkerPool::max_threads;
  size_t slow_done = 0;
  for (size_t job = 0; job < flood; ++job) {
    loop.offload([released] { released.wait(); }, [&] { ++slow_done; });
  }
  std::thread::id worker;
  compute(loop, [] { return std::this_thread::get_id(); }, [&](std::thread::id id) { worker = id; });
  EXPECT_TRUE(run_until(loop, [&] { return worker != std::thread::id(); }));
  EXPECT_NE(worker, std::this_thread::get_id());
  release.set_value();
  EXPECT_TRUE(run_until(loop, [&] { return slow_done == flood; }));
}

TEST(SystemRandom, NeverRepeats) {
  std::set<uint64_t> seen;
  for (int source = 0; source < 2; ++source) {
    SystemRandom random;
    for (int draw = 0; draw < 500; ++draw) {
      seen.insert(random.next());
    }
  }
  EXPECT_EQ(seen.size(), 1000U);
}

}  // namespace
}  // namespace berth::net
