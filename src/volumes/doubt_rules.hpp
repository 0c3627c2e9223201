#pragma once

#include <vector>

#include "volumes/disk_rules.hpp"

// The part of settle() for records from before a restore, which may have been overtaken by events.
namespace berth::volumes {

// What a restore makes of each record.
CsiClaim doubted(CsiClaim claim);
CsiAttachment doubted(CsiAttachment attachment);

// Back into the queue, at its old place.
CsiClaim requeued(CsiClaim claim);

// While a node may hold the disk unknown, nothing is admitted, granted, confirmed or closed.
Disk hold_still(Disk disk);

// Of two grants that exclude each other, the earlier must have been released or fenced, so it is revoked.
// A doubted grant that stands goes before any claim that is merely admitted.
void settle_disputes(std::vector<CsiClaim>& claims);

// For a doubted attachment that is wanted: repeats its attach, once the disk has left the nodes that must
// give it up. `attachment` is one of `attachments`.
void attach_again(CsiAttachment& attachment, const std::vector<CsiClaim>& claims,
                  const std::vector<CsiAttachment>& attachments);

// Ends the doubt about each claim that needs no attach any more.
void confirm_claims(std::vector<CsiClaim>& claims, const std::vector<CsiAttachment>& attachments);

}  // namespace berth::volumes
