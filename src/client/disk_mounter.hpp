#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "client/dependencies.hpp"
#include "client/local_store.hpp"
#include "client/mount_steps.hpp"
#include "protocol/messages.hpp"

namespace berth::client {

// Carries out the mount rules for one attachment: decide, save, call, and take in the outcome.
class DiskMounter {
 public:
  // None of these may destroy the mounter, or call back into it but to read.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual const CsiGrant* find_grant(const std::string& claim_id) const = 0;
    virtual volumes::ClaimSituation situation_of(const std::string& claim_id,
                                                 const std::string& alloc_id) const = 0;
    virtual bool has_predecessor(const volumes::MountRecord& record) const = 0;
    virtual void on_progress(const DiskMounter& mounter) = 0;
    virtual void on_status(const protocol::MountReport& report) = 0;
    virtual void on_ailment(const volumes::Publication& publication, const std::string& ailment) = 0;
  };

  // Nothing happens before advance().
  DiskMounter(const Dependencies& dependencies, LocalStore& store, const NodePlugins& plugins, Owner& owner,
              volumes::MountRecord record);

  // Call it whenever the situation may have changed.
  void advance();

  // Call advance() after these.
  void add(const CsiGrant& grant);
  void drop(const std::string& claim_id);  // Only one that has been released.
  void end_pauses() { pauses_.clear(); }
  void examine_all();
  // A task is about to start, so the mount is not ready until it has been seen again.
  void examine_before_start(const std::string& claim_id);

  const volumes::MountRecord& record() const { return record_; }
  bool is_released(const std::string& claim_id) const;  // And durably so.
  bool is_ready(const std::string& claim_id) const;
  MountStatus status_of(const std::string& claim_id) const;
  std::string host_path(const std::string& claim_id) const;

 private:
  struct Pause {
    Setback setback;
    bool is_over = false;
    Subscription timer;
  };
  struct Health {
    bool is_to_be_examined = false;
    bool holds_up_start = false;
    bool is_silent = false;
    std::string ailment;
    std::string lasting_ailment;  // The running tasks keep a mount that has died.
    std::optional<VolumeUsage> usage;
  };

  std::string host_dir() const;
  std::optional<NodePlugin> plugin() const;
  volumes::MountSituation situation() const;
  void save();
  void report();
  void begin(const volumes::NodeStep& step, const std::string& instance);
  void call(const volumes::NodeStep& step, const std::string& instance, const volumes::MountRecord& earlier);
  void conclude(const StepOrder& order, const volumes::MountRecord& earlier, const StepResult& result);
  void take_in(const std::string& claim_id, const MountFinding& finding, const std::string& ailment);
  void pause(const volumes::NodeStep& step, const StepResult& result);

  const Dependencies& dependencies_;
  LocalStore& store_;
  const NodePlugins& plugins_;
  Owner& owner_;
  volumes::MountRecord record_;
  volumes::MountRecord written_;  // The latest that was given to the store.
  std::set<std::string> durably_released_;
  bool is_busy_ = false;
  std::map<volumes::NodeStep, Pause> pauses_;
  std::map<std::string, Health> health_;  // By claim.
  Lifetime lifetime_;
};

}  // namespace berth::client
