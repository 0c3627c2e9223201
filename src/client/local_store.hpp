#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/alloc_state.hpp"
#include "client/identity_backup.hpp"
#include "client/lease/records.hpp"
#include "model/node_meta.hpp"
#include "runtime/executor.hpp"
#include "runtime/storage.hpp"
#include "volumes/mount_rules.hpp"

namespace berth::client {

inline constexpr int format_version = 1;

struct Identity {
  std::string node_id;
  std::string secret_id;
  std::string cluster_id;            // Empty until a server has accepted the node.
  uint64_t assignments_index = 0;    // Of the latest that were applied.
  std::vector<std::string> servers;  // As the leader last listed them.
  // The records were lost, so whatever a server has for the node may have run. Until one has listed it all.
  bool has_lost_records = false;
};
BOOST_DESCRIBE_STRUCT(Identity, (),
                      (node_id, secret_id, cluster_id, assignments_index, servers, has_lost_records))

// A client's durable state. Changes are committed in groups, in order, and again until that succeeds.
// A job version is kept once, for as long as an allocation runs it.
class LocalStore {
 public:
  struct Saved {
    Ref<Allocation> alloc;
    AllocState state;
  };

  struct Contents {
    std::vector<Saved> allocations;
    std::vector<std::string> damaged;  // The IDs of allocations whose records cannot be read.
    std::vector<volumes::MountRecord> mounts;
  };

  LocalStore(Executor& executor, Storage& storage, IdentityBackup* backup = nullptr)
      : executor_(executor), storage_(storage), backup_(backup) {}

  // Once, first. Fails on a newer format.
  Result<Contents> load();

  // Its `node_id` is empty if none was stored, and none is in the backup.
  const Identity& identity() const { return identity_; }
  void save_identity(Identity identity);
  // Clears `has_lost_records`, in one commit with whatever else is saved in this turn.
  void note_records_restored();

  const MetaChanges& dynamic_meta() const { return dynamic_meta_; }
  void save_dynamic_meta(MetaChanges meta);

  // When a server last answered, as far as that was saved.
  Timestamp last_contact() const { return last_contact_; }
  void save_last_contact(Timestamp time);

  const HeldLease& lease() const { return lease_; }
  void save_lease(HeldLease lease);
  const HeldDuties& duties() const { return duties_; }
  void save_duties(HeldDuties duties);

  // Returns the allocation as it is kept: without what only servers need, and sharing its job.
  Ref<Allocation> save_allocation(Allocation alloc);
  void save_state(const std::string& alloc_id, Ref<AllocState> state);
  void erase(const std::string& alloc_id);

  void save_mounts(const volumes::MountRecord& record);
  void erase_mounts(const std::string& attachment_id);

  // Runs later, once all that was saved before is durable.
  void when_durable(std::function<void()> callback);

  // Why the last commit failed, if it did.
  const Status& condition() const { return condition_; }
  void on_failure(std::function<void()> callback) { on_failure_ = std::move(callback); }

 private:
  struct Batch {
    std::map<std::pair<std::string, std::string>, std::function<std::string()>> writes;
    std::vector<std::function<void()>> waiting;
  };

  struct KeptJob {
    Ref<Job> job;
    int users = 0;
  };

  Status load_node();
  void recover_identity();
  void back_up_identity();
  Status load_jobs();
  Result<Contents> load_allocations();
  Status load_mounts(std::vector<volumes::MountRecord>& records);
  void release_job(const std::string& alloc_id);

  void write(std::string_view table, const std::string& key, std::function<std::string()> value);
  void schedule();
  void commit();
  void on_committed(Batch batch, Status status);

  Executor& executor_;
  Storage& storage_;
  IdentityBackup* backup_;
  Identity identity_;
  MetaChanges dynamic_meta_;
  Timestamp last_contact_;
  HeldLease lease_;
  HeldDuties duties_;
  std::map<std::string, KeptJob> jobs_;
  std::map<std::string, std::string> job_key_of_;  // By allocation.

  Batch next_;
  bool busy_ = false;  // A commit is scheduled or under way.
  Status condition_;
  std::function<void()> on_failure_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
