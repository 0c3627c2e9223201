#pragma once

#include <map>
#include <string>
#include <vector>

#include "importer/inventory.hpp"

// Neither cluster knows of the other's claims. So these rules alone keep a disk from getting a writer in
// each.
namespace berth::importer {

// A `volume` block, with the job that it is in.
struct VolumeUse {
  const Job* job;
  const VolumeRequest* request;
};

std::vector<VolumeUse> volume_uses(const Job& job);

// Whether the block asks for this volume. With per_alloc any index counts, since the count may rise.
bool asks_for(const VolumeUse& use, const std::string& namespace_, const std::string& volume);

// Whether it is a batch job that has nothing left to do.
bool has_finished(const Job& job);

// Whether its cluster may place an allocation of it without being told to by an operator.
bool may_run(const Job& job);

// As `nomad job` commands take it: "-namespace=shop db".
std::string job_operands(const Job& job);

bool is_cut_off(std::string_view client_status);
// Whether it is cut off, on a node that the operator says is off.
bool is_vouched_for(const Straggler& alloc, const std::vector<std::string>& nodes_off);
std::string mention_of(const Straggler& alloc);
std::string remedy_for(const Straggler& alloc);

// Everything in Nomad that has a volume or may yet take one. The inventory must outlive it.
class NomadHolds {
 public:
  NomadHolds(const Workloads& nomad, const std::vector<std::string>& nodes_off);

  // Each gives a sentence for every hold that rules out this use in Berth.
  std::vector<std::string> on_disk(const StoredCsiVolume& volume, const VolumeRequest& request) const;
  std::vector<std::string> on_host_volume(const VolumeUse& use) const;

 private:
  struct Hold {
    std::string access_mode;
    bool writes;
    std::string sentence;
    const Job* job;  // Null for a claim.
  };

  void add_claims(const StoredCsiVolume& volume);
  void add_user(const VolumeUse& use, const std::string& who, const std::string& remedy);
  void add(const StoredCsiVolume& volume, const Hold& hold);

  const Workloads& nomad_;
  std::multimap<std::string, Hold> by_disk_;
  std::multimap<std::string, Hold> by_host_volume_;
};

// Likewise, for attachments of one of Berth's volumes that the provider lists and Berth did not make.
std::vector<std::string> foreign_attachments(const Workloads& berth, const StoredCsiVolume& volume,
                                             const VolumeRequest& request);

}  // namespace berth::importer
