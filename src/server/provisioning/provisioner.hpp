#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "server/provisioning/admission.hpp"
#include "server/provisioning/inspection.hpp"
#include "server/provisioning/intent_runner.hpp"
#include "server/provisioning/listings.hpp"
#include "server/provisioning/snapshots.hpp"

namespace berth::server {

// Creates, registers, grows and removes CSI volumes, for users and for jobs.
class Provisioner {
 public:
  struct Submitted {
    Ref<CsiVolume> volume;
    std::vector<std::string> warnings;
  };
  // Both run once the outcome is durable.
  using Answered = std::function<void(Result<Submitted>)>;
  using Done = std::function<void(Status)>;

  Provisioner(const Context& context, ControllerCalls& calls)
      : context_(context),
        errands_(context, calls),
        intents_(context, calls),
        snapshots_(context, errands_) {}

  // Takes up what the state shows to be unfinished.
  void resume();
  void observe(const store::ChangeSet& changes);

  // `spec` must have its namespace.
  void submit(CsiVolume spec, VolumeOrigin origin, Answered done);

  // `secrets` are laid over the stored ones.
  void remove(const std::string& namespace_, const VolumeId& id, Removal removal, StringMap secrets,
              Done done);

  void list_external(const std::string& plugin_id, const PageRequest& page, Listed<csi::Volume> done);

  Snapshots& snapshots() { return snapshots_; }

 private:
  void admit(const CsiVolume& spec, VolumeOrigin origin, const Answered& done);
  void accept(Admission admission, const Answered& done);
  Status begin_removal(const CsiVolume& meant, Removal removal);
  void when_settled(const std::string& key, StringMap secrets, Done done);
  void serve_jobs_soon();

  const Context& context_;
  Errands errands_;
  IntentRunner intents_;
  Snapshots snapshots_;
  std::set<std::string> creating_jobs_;  // The keys of those that create volumes.
  bool jobs_are_due_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::server
