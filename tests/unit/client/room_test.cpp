#include "client/room.hpp"

#include <gtest/gtest.h>

namespace berth::client {
namespace {

bool waits_beside(const AllocatedResources& newcomer, const AllocatedResources& other, Occupant how) {
  how.resources = &other;
  return must_wait_for_room(newcomer, {how}, {.node_resources = {.cpu = {1000}, .memory = {1000}}});
}

TEST(Room, IsAwaitedOnlyFromOneThatIsLeavingAndOnlyItsPortsOnceItIsStuck) {
  const AllocatedResources port{.shared = {.ports = {{.value = 80}}}};
  const AllocatedResources core{.tasks = {{"main", {.cpu = {.reserved_cores = {1}}}}}};
  const AllocatedResources cpu{.peak_cpu_shares = 600};
  const AllocatedResources memory{.peak_memory_mb = 600};
  for (const AllocatedResources* both : {&port, &core, &cpu, &memory}) {
    EXPECT_FALSE(waits_beside(*both, *both, {}));
    EXPECT_FALSE(waits_beside({}, *both, {.is_leaving = true}));
    EXPECT_TRUE(waits_beside(*both, *both, {.is_leaving = true}));
    EXPECT_EQ(waits_beside(*both, *both, {.is_leaving = true, .is_stuck = true}), both == &port);
  }
}

}  // namespace
}  // namespace berth::client
