// Many light clients in one process. It prints their counts as a line of JSON a hundred times a second.
#include <cstdio>
#include <deque>
#include <span>

#include <sys/resource.h>

#include "base/text.hpp"
#include "light_client.hpp"
#include "net/event_loop.hpp"
#include "net/links.hpp"
#include "net/system_random.hpp"

namespace berth::bench {
namespace {

constexpr int64_t most_nodes = 1'000'000;

bool allow_descriptors(rlim_t wanted) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max;
  return limit.rlim_max >= wanted && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int run(std::span<char*> words) {
  const int64_t first = words.size() >= 3 ? parse_integer(words[0]).value_or(0) : 0;
  const int64_t count = words.size() >= 3 ? parse_integer(words[1]).value_or(0) : 0;
  if (first < 1 || first > most_nodes || count < 1 || count > most_nodes - first + 1) {
    fmt::print(stderr, "usage: berth-fleet FIRST_NUMBER COUNT HOST:PORT...\nThe numbers go from 1 to {}.\n",
               most_nodes);
    return 2;
  }
  if (!allow_descriptors(static_cast<rlim_t>(count) + 64)) {
    fmt::print(stderr, "berth-fleet: {} nodes need a higher `ulimit -Hn`\n", count);
    return 1;
  }
  net::EventLoop loop;
  net::SystemRandom random;
  const std::unique_ptr<Dialer> dialer = net::make_dialer(loop);
  Fleet fleet{loop, *dialer, random, {words.begin() + 2, words.end()}};
  std::deque<LightClient> clients;
  for (int64_t number = first; number < first + count; ++number) {
    clients.emplace_back(fleet, static_cast<int>(number));
  }
  while (std::fflush(stdout) == 0) {
    const Subscription tick = loop.after(10ms, [&] { loop.stop(); });
    loop.run();
    fmt::print("{}\n", to_json(fleet.counts));
  }
  return 0;
}

}  // namespace
}  // namespace berth::bench

int main(int argc, char** argv) {
  return berth::bench::run(std::span(argv, static_cast<size_t>(argc)).subspan(1));
}
