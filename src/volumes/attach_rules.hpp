#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "csi/plugin.hpp"
#include "model/csi_claim.hpp"

// The calls that an attachment needs of a controller, and what each answer makes of it.
namespace berth::volumes {

enum class ControllerStep : uint8_t { attach, detach };

// Also the recovery path: after a crash the stored attachment leads to the same call.
// `is_held` says whether a claim holds it.
std::optional<ControllerStep> due_step(const CsiAttachment& attachment, bool is_held);

// Must be durable before the call leaves.
CsiAttachment before_call(CsiAttachment attachment, ControllerStep step, const std::string& instance);

// `earlier` is the attachment as it was before before_call(). The caller adds the setback of a failure.
CsiAttachment after_call(CsiAttachment attachment, const CsiAttachment& earlier,
                         const csi::Outcome<csi::Reply>& outcome);

// What a provider's list of the nodes that have one disk shows.
struct Discrepancies {
  std::vector<CsiAttachment> reopened;  // With the step that mends each.
  StringList foreign;                   // Nodes that Berth never attached it to. These are only reported.
};

// Attachments that have changed since `listed_at`, the index at which the listing began, prove nothing.
Discrepancies compare_with_provider(const std::vector<CsiAttachment>& attachments,
                                    const std::set<std::string>& published_node_ids, uint64_t listed_at);

}  // namespace berth::volumes
