#include "server/outbox.hpp"

#include "harness.hpp"

namespace berth::server {
namespace {

Ref<Allocation> allocation_at(const std::string& id, uint64_t index) {
  return share(Allocation{.id = id, .modify_index = index});
}

std::vector<std::string> values_in(const protocol::Assignments& message) {
  std::vector<std::string> values;
  values.reserve(message.allocations.size() + message.grants.size());
  for (const Ref<Allocation>& alloc : message.allocations) {
    values.push_back(fmt::format("{}@{}", alloc->id, alloc->modify_index));
  }
  for (const CsiGrant& grant : message.grants) {
    values.push_back(fmt::format("{}@{}", grant.claim_id, grant.generation));
  }
  return values;
}

TEST(AssignmentDraft, KeepsOnlyTheLastWordOnEachObject) {
  AssignmentDraft draft(
      {.index = 1, .complete = true, .allocations = {allocation_at("b", 1), allocation_at("c", 1)}});
  draft.advance_to(2);
  draft.put(allocation_at("a", 2));
  draft.put(allocation_at("b", 2));
  draft.put(CsiGrant{.claim_id = "kept", .generation = 2});
  draft.put(CsiGrant{.claim_id = "gone", .generation = 2});
  draft.remove_allocation("back");
  draft.advance_to(3);
  draft.put(allocation_at("a", 3));
  draft.put(allocation_at("back", 3));
  draft.put(CsiGrant{.claim_id = "kept", .generation = 3});
  draft.remove_allocation("c");
  draft.remove_grant("gone");

  const protocol::Assignments message = std::move(draft).finish();
  EXPECT_EQ(message.index, 3U);
  EXPECT_TRUE(message.complete);
  EXPECT_THAT(values_in(message), ElementsAre("a@3", "b@2", "back@3", "kept@3"));
  EXPECT_THAT(message.removed, ElementsAre("c"));
  EXPECT_THAT(message.removed_grants, ElementsAre("gone"));
}

using Sending = ServerTest;

TEST_F(Sending, ChangeSetsOfOneGroupReachANodeInOneMessage) {
  const ScriptedNode& node = add_node();
  storage->latency = 1s;
  const Exchange busy = begin("PUT /v1/namespace/busy", "{}");
  executor.settle();
  const int messages_before = node.assignment_messages;
  const Exchange first = begin("PUT /v1/jobs", request_for(job_file("web")));
  executor.settle();
  const Exchange second = begin("PUT /v1/jobs", request_for(job_file("api")));
  executor.advance(2s);
  EXPECT_THAT(node.assigned, SizeIs(2));
  EXPECT_EQ(node.assignment_messages, messages_before + 1);
}

}  // namespace
}  // namespace berth::server
