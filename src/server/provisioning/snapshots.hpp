#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/csi_messages.hpp"
#include "server/provisioning/listings.hpp"

namespace berth::server {

// Has plugins take, list and delete snapshots. Only the provider keeps a record of them.
class Snapshots {
 public:
  using Taken = std::function<void(Result<CsiSnapshot>)>;

  Snapshots(const Context& context, Errands& errands) : context_(context), errands_(errands) {}

  // The call is repeated until the snapshot is ready. If that takes long, `done` runs before it is.
  void take(const std::string& namespace_, CsiSnapshot request, Taken done);

  // These two name no volume. Stored secrets go with them if the plugin's volumes in the namespace agree on
  // them.
  void list(const std::string& namespace_, const std::string& plugin_id, const PageRequest& page,
            const StringMap& secrets, std::function<void(Result<CsiSnapshotsMessage>)> done);
  void remove(const std::string& namespace_, const CsiSnapshot& snapshot, std::function<void(Status)> done);

 private:
  struct Taking {
    Ref<CsiVolume> source;
    CsiSnapshot snapshot;  // The request, and what the plugin has said so far.
    Instant began;
    uint64_t errand = 0;
    std::string latest_error;
    std::vector<Taken> waiters;
    Subscription timeout;
    Subscription pause;
  };

  void ask(uint64_t id);
  void record(uint64_t id, const csi::Outcome<csi::Snapshot>& outcome);
  void discard(uint64_t id, const Error& why);
  void answer_early(uint64_t id);
  void finish(uint64_t id, const Result<CsiSnapshot>& outcome);

  const Context& context_;
  Errands& errands_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Taking> takings_;
};

}  // namespace berth::server
