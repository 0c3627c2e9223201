#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "server/controller_calls.hpp"

namespace berth::server {

// Compares the attachments with the provider's own list, where a plugin has one, and reopens those that
// differ. That catches an attach that landed late, and a plugin that reported work which it had not done.
class AttachmentAudit {
 public:
  AttachmentAudit(const Context& context, ControllerCalls& controllers);

  void observe(const store::ChangeSet& changes);

 private:
  struct Listing {
    std::string plugin_id;
    Controller controller;
    uint64_t began_at = 0;
    std::set<std::string> tokens;
    std::map<ExternalId, std::set<std::string>> published;  // The nodes that have each disk.
  };

  void run_within(Duration delay);
  void run();
  void bury_tombstones();
  void fetch_page(const std::shared_ptr<Listing>& listing, const std::string& token);
  void compare(const Listing& listing);

  const Context& context_;
  ControllerCalls& controllers_;
  std::set<std::string> listing_;   // The plugins that are being asked.
  std::set<std::string> reopened_;  // Tombstones that have been, so a wrong list causes no tight loop.
  std::optional<Instant> due_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::server
