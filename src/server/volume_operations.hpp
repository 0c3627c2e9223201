#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "runtime/exchange.hpp"
#include "server/host_volumes.hpp"

namespace berth::server {

// Has nodes make and delete dynamic host volumes, one call for a volume at a time.
//
// A creation or a deletion is durable before its node hears of it, and is repeated until that node gives an
// answer. An update is stored only once the node has made it, and is for its caller to repeat.
class VolumeOperations {
 public:
  using Forward = std::function<void(const std::string& node_id, Request, std::shared_ptr<Responder>)>;
  // Runs once the outcome is durable. The volume is null after a deletion.
  using Done = std::function<void(Result<Ref<HostVolume>>)>;

  VolumeOperations(const Context& context, Forward forward)
      : context_(context), forward_(std::move(forward)) {}

  void apply(HostVolume wanted, VolumeOrigin origin, const Done& done);

  // With `force`, the record goes even if the node is out of reach or its plugin fails.
  void remove(const std::string& id, const std::string& namespace_, bool force, const Done& done);

  // Takes up what the state shows to be unfinished.
  void resume();

 private:
  Status check_idle(const HostVolume& volume) const;
  Status begin_removal(const Ref<HostVolume>& volume, bool force);
  void call_node(const HostVolume& volume, bool force, const Done& done);
  Status record(const HostVolume& asked, const Response& response);
  void reply(const std::string& id, const Status& outcome, const Done& done);
  void retry_later();

  const Context& context_;
  Forward forward_;
  std::set<std::string> in_flight_;
  Subscription retry_;
  bool retry_is_due_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::server
