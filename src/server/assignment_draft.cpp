#include "server/assignment_draft.hpp"

#include <map>
#include <ranges>
#include <string_view>
#include <vector>

namespace berth::server {
namespace {

// Leaves the last value for each ID.
template <class T, class IdOf>
void keep_latest(std::vector<T>& values, IdOf id_of) {
  if (values.size() < 2) return;
  std::map<std::string_view, size_t> last;
  for (size_t at = 0; at < values.size(); ++at) {
    last[id_of(values[at])] = at;
  }
  std::vector<T> kept;
  kept.reserve(last.size());
  for (const size_t at : std::views::values(last)) {
    kept.push_back(std::move(values[at]));
  }
  values = std::move(kept);
}

}  // namespace

void AssignmentDraft::put(Ref<Allocation> alloc) {
  std::erase(message_.removed, alloc->id);
  message_.allocations.push_back(std::move(alloc));
}

void AssignmentDraft::put(CsiGrant grant) {
  std::erase(message_.removed_grants, grant.claim_id);
  message_.grants.push_back(std::move(grant));
}

void AssignmentDraft::remove_allocation(const std::string& id) {
  std::erase_if(message_.allocations, [&](const Ref<Allocation>& alloc) { return alloc->id == id; });
  message_.removed.push_back(id);
}

void AssignmentDraft::remove_grant(const std::string& claim_id) {
  std::erase_if(message_.grants, [&](const CsiGrant& grant) { return grant.claim_id == claim_id; });
  message_.removed_grants.push_back(claim_id);
}

protocol::Assignments AssignmentDraft::finish() && {
  keep_latest(message_.allocations,
              [](const Ref<Allocation>& alloc) -> std::string_view { return alloc->id; });
  keep_latest(message_.grants, [](const CsiGrant& grant) -> std::string_view { return grant.claim_id; });
  return std::move(message_);
}

}  // namespace berth::server
