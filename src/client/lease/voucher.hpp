#pragma once

#include <functional>
#include <map>
#include <string>

#include "client/local_store.hpp"
#include "protocol/lease_messages.hpp"
#include "protocol/vouching.hpp"

namespace berth::client {

// Renews the leases of the nodes that the leader has enrolled here, until it says otherwise.
class Voucher {
 public:
  Voucher(Executor& executor, LocalStore& store)
      : executor_(executor), store_(store), started_(executor.now()) {}

  // They hold at once. `acknowledge` runs when they are durable, if the leader has asked for that.
  void take(const protocol::Duties& duties, std::function<void(protocol::DutiesAck)> acknowledge);

  Result<protocol::VouchReply> vouch(const protocol::VouchRequest& request);

 private:
  Executor& executor_;
  LocalStore& store_;
  Instant started_;
  std::map<std::string, Instant> last_vouched_;  // By node, in whichever epoch.
  Lifetime lifetime_;
};

}  // namespace berth::client
