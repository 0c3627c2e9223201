#include "volumes/history_rules.hpp"

#include <gmock/gmock.h>

#include "base/utf8.hpp"

namespace berth::volumes {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Kind = VolumeEventKind;

std::vector<Kind> kinds_in(const Events& events) {
  std::vector<Kind> kinds;
  for (const VolumeEvent& event : events) {
    kinds.push_back(event.kind);
  }
  return kinds;
}

TEST(VolumeHistory, AReportThatChangesNoStepIsNoEvent) {
  const CsiClaim before{.step = ClaimStep::granted, .mount = {.step = MountStep::published}};
  CsiClaim after = before;
  after.mount.usage = VolumeUsage{.used_bytes = 1};
  EXPECT_THAT(events_of(&before, &after), IsEmpty());

  const CsiAttachment idle{.step = AttachStep::releasing};
  const CsiAttachment reused{.step = AttachStep::attached};
  const CsiAttachment tombstone{.step = AttachStep::detached};
  EXPECT_THAT(events_of(&idle, &reused), IsEmpty());
  EXPECT_THAT(events_of(&tombstone, nullptr), IsEmpty());
}

TEST(VolumeHistory, ASharedVolumeDoesNotMove) {
  const CsiClaim before{.step = ClaimStep::granted};
  CsiClaim after = before;
  after.mount.step = MountStep::published;
  after.capability.access_mode = "single-node-writer";
  EXPECT_THAT(kinds_in(events_of(&before, &after)), ElementsAre(Kind::moved, Kind::mounted));
  after.capability.access_mode = "multi-node-multi-writer";
  EXPECT_THAT(kinds_in(events_of(&before, &after)), ElementsAre(Kind::mounted));
}

TEST(VolumeHistory, AMoveNeedsAnEarlierMountElsewhere) {
  const VolumeEvent move{.kind = Kind::moved, .node_id = "b"};
  const auto mount_on = [](const char* node) {
    return share(VolumeEvent{.serial = 7, .kind = Kind::mounted, .node_id = node, .node_name = node});
  };
  EXPECT_FALSE(entry_for({}, move));
  EXPECT_FALSE(entry_for({mount_on("a"), mount_on("b")}, move));
  const VolumeEvent entry = entry_for({mount_on("a")}, move).value_or(VolumeEvent());
  EXPECT_EQ(entry.from_node, "a");
  EXPECT_EQ(entry.serial, 8);
}

TEST(VolumeHistory, TwoNodesThatKeepFailingTakeOneEntryEach) {
  const VolumeEvent on_a{
      .serial = 1, .kind = Kind::failed, .node_id = "a", .step = "detach", .detail = "busy"};
  const VolumeEvent on_b{
      .serial = 2, .kind = Kind::failed, .node_id = "b", .step = "attach", .detail = "busy"};
  const std::vector history = {share(on_a), share(on_b)};
  const VolumeEvent again = entry_for(history, on_a).value_or(VolumeEvent());
  EXPECT_EQ(again.serial, 1);
  EXPECT_EQ(again.repeats, 1);

  VolumeEvent otherwise = on_a;
  otherwise.detail = "gone";
  EXPECT_EQ(entry_for(history, otherwise).value_or(VolumeEvent()).serial, 3);
}

TEST(VolumeHistory, ALongErrorIsCutBetweenCharacters) {
  VolumeEvent event{.kind = Kind::failed, .detail = "x"};
  while (event.detail.size() < 2 * longest_event_detail) {
    event.detail += "é";
  }
  const std::string kept = entry_for({}, event).value_or(VolumeEvent()).detail;
  EXPECT_THAT(kept, ::testing::EndsWith("é..."));
  EXPECT_LE(kept.size(), longest_event_detail + 3);
  EXPECT_TRUE(is_valid_utf8(kept));
}

}  // namespace
}  // namespace berth::volumes
