#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/disk_mounter.hpp"

namespace berth::client {

// The node's CSI volumes: mounts what the servers have granted to live allocations, and releases it once
// their processes are gone. Mounts last through a restart of the agent, which needs no server to take them
// up.
class Mounts final : private DiskMounter::Owner {
 public:
  struct Callbacks {
    // No process of it is left, none will start, and that is durable.
    std::function<bool(const std::string& alloc_id)> is_over;
    // As in volumes::ClaimSituation.
    std::function<bool(const std::string& alloc_id)> lacks_lease;
    std::function<bool(const std::string& alloc_id)> is_vacated;
    // These two run later.
    std::function<void(const std::string& alloc_id)> changed;
    std::function<void(const std::string& alloc_id, const TaskEvent& event)> note;

    std::function<void(const protocol::MountReport& report)> report;
    std::function<void(const std::string& claim_id)> forget_report;
  };

  Mounts(const Dependencies& dependencies, LocalStore& store, NodePlugins& plugins, Callbacks callbacks);

  // Nothing happens before advance_all().
  void restore(std::vector<volumes::MountRecord> records);
  // Once the allocations that came with them have been taken in.
  void assign(const protocol::Assignments& assignments);

  // For when one of the first three Callbacks may have a new answer.
  void release_soon(const std::string& alloc_id);
  void advance_all();

  // Unset once all of its volumes are mounted. Otherwise why not, which is empty if all is going well.
  std::optional<std::string> wait_of(const Allocation& alloc) const;
  // Its node was fenced, so its tasks must die at once.
  bool is_revoked(const std::string& alloc_id) const;
  // Whether it has ever been granted a volume here, as far as the records go back.
  bool has_record_of(const std::string& alloc_id) const;
  // All that it has a record of. That cannot grow until a server next sends grants.
  std::vector<protocol::HeldDisk> held_disks() const;
  // Nothing is mounted.
  bool is_idle() const;

  // Looks at the machine again, and runs `ready` later, when all of the allocation's mounts are sound.
  Subscription await(Ref<Allocation> alloc, std::function<void()> ready);
  // Where the volume of that `volume` block is mounted. Empty if it is not.
  std::string path_of(const std::string& alloc_id, const std::string& request) const;

 private:
  // An allocation's claims, by the labels of their blocks.
  struct Claim {
    std::string id;
    DiskMounter* mounter = nullptr;  // Null until it is granted.
  };
  using Claims = std::map<std::string, Claim>;
  struct Waiter {
    Ref<Allocation> alloc;
    std::function<void()> ready;
  };

  const CsiGrant* find_grant(const std::string& claim_id) const override;
  volumes::ClaimSituation situation_of(const std::string& claim_id,
                                       const std::string& alloc_id) const override;
  bool has_predecessor(const volumes::MountRecord& record) const override;
  void on_progress(const DiskMounter& mounter) override;
  void on_status(const protocol::MountReport& report) override;
  void on_ailment(const volumes::Publication& publication, const std::string& ailment) override;

  const Claims& claims_of(const std::string& alloc_id) const;
  DiskMounter& add_mounter(volumes::MountRecord record);
  void advance(const std::string& alloc_id);
  void look_for_strays() const;
  void take_in(CsiGrant grant);
  void forget_grant(const std::string& claim_id);
  void forget_claim(const std::string& alloc_id, const std::string& request);
  void on_plugin_changed(const std::string& plugin_id);
  void examine_periodically();
  void touch(const std::string& alloc_id);
  void tidy();
  void drop_finished(const std::string& attachment_id);

  const Dependencies& dependencies_;
  LocalStore& store_;
  NodePlugins& plugins_;
  Callbacks callbacks_;
  std::map<std::string, CsiGrant> grants_;  // By claim. Never stored, as they hold secrets.
  bool heard_all_ = false;                  // A complete list has come from a server.
  std::map<std::string, std::unique_ptr<DiskMounter>> mounters_;  // By attachment.
  std::map<std::string, Claims> claims_;                          // By allocation.
  std::map<uint64_t, Waiter> waiters_;
  uint64_t last_waiter_ = 0;
  std::set<std::string> touched_;  // Allocations, until the next tidy().
  std::optional<Subscription> examination_;
  Subscription watch_;
  Lifetime lifetime_;
};

}  // namespace berth::client
