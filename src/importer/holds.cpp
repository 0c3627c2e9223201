#include "importer/holds.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/shell.hpp"

namespace berth::importer {
namespace {

bool writes_to(const VolumeRequest& request) {
  return !request.read_only && !request.access_mode.ends_with("reader-only");
}

// A single-node disk cannot even be read in two places, and an unknown mode counts as one.
bool can_share_disk(const VolumeRequest& request, std::string_view other_mode, bool other_writes) {
  if (!request.access_mode.starts_with("multi-node-") || !other_mode.starts_with("multi-node-")) return false;
  if (!writes_to(request) || !other_writes) return true;
  return request.access_mode == "multi-node-multi-writer" && other_mode == request.access_mode;
}

// Volumes that share any of these are one disk. A provider may run under several plugin IDs, and a plugin
// without a controller, as for NFS, finds its share by the context.
std::vector<std::string> disk_names(const StoredCsiVolume& stored) {
  const CsiVolume& volume = stored.volume;
  const std::string& disk = volume.external_id.empty() ? volume.id.text : volume.external_id.text;
  std::vector<std::string> names = {to_json(StringList{"plugin", volume.plugin_id, disk})};
  if (!stored.provider.empty()) names.push_back(to_json(StringList{"provider", stored.provider, disk}));
  if (!stored.has_controller && !volume.context.empty())
    names.push_back(to_json(StringList{"context", volume.plugin_id, to_json(volume.context)}));
  return names;
}

// "data[2]" gives "data".
std::string without_index(const std::string& name) {
  return name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
}

std::string mention_of(const CsiVolume& volume) {
  return "volume " + quote(volume.namespace_ + "/" + volume.id.text);
}

}  // namespace

std::vector<VolumeUse> volume_uses(const Job& job) {
  std::vector<VolumeUse> uses;
  for (const TaskGroup& group : job.task_groups) {
    for (const auto& [label, request] : group.volumes) {
      uses.push_back({&job, &request});
    }
  }
  return uses;
}

bool asks_for(const VolumeUse& use, const std::string& namespace_, const std::string& volume) {
  if (use.job->namespace_ != namespace_) return false;
  if (!use.request->per_alloc) return volume == use.request->source;
  return volume.ends_with(']') && without_index(volume) == use.request->source;
}

bool has_finished(const Job& job) {
  return kind_of(job) == JobKind::batch && !is_template(job) && job.status == "dead";
}

bool may_run(const Job& job) {
  return !is_stopped(job) && !has_finished(job);
}

std::string job_operands(const Job& job) {
  const std::string id = shell_word(*job.id);
  return job.namespace_ == default_namespace
             ? id
             : fmt::format("-namespace={} {}", shell_word(*job.namespace_), id);
}

bool is_cut_off(std::string_view client_status) {
  return client_status == "lost" || client_status == "unknown";
}

bool is_vouched_for(const Straggler& alloc, const std::vector<std::string>& nodes_off) {
  return is_cut_off(alloc.client_status) && std::ranges::count(nodes_off, alloc.node_name) > 0;
}

std::string mention_of(const Straggler& alloc) {
  return fmt::format("Nomad's allocation {} on node {} is {}", short_id(alloc.id), quote(alloc.node_name),
                     alloc.client_status);
}

std::string remedy_for(const Straggler& alloc) {
  if (!is_cut_off(alloc.client_status)) return "wait for it to end";
  return "once that machine is off, say so with -node-off=" + shell_word(alloc.node_name);
}

NomadHolds::NomadHolds(const Workloads& nomad, const std::vector<std::string>& nodes_off) : nomad_(nomad) {
  for (const StoredCsiVolume& volume : nomad.csi_volumes) {
    add_claims(volume);
  }
  for (const StoredJob& stored : nomad.jobs) {
    if (!may_run(stored.job)) continue;
    for (const VolumeUse& use : volume_uses(stored.job)) {
      add_user(use, fmt::format("Nomad's job {} is not stopped", quote(*stored.job.id)),
               fmt::format("run `nomad job stop {}`", job_operands(stored.job)));
    }
  }
  for (const Straggler& alloc : nomad.stragglers) {
    const TaskGroup* group = find_group(*alloc.job, alloc.group);
    if (group == nullptr || is_vouched_for(alloc, nodes_off)) continue;
    for (const auto& [label, request] : group->volumes) {
      add_user({alloc.job.get(), &request}, mention_of(alloc), remedy_for(alloc));
    }
  }
}

void NomadHolds::add(const StoredCsiVolume& volume, const Hold& hold) {
  for (const std::string& name : disk_names(volume)) {
    by_disk_.emplace(name, hold);
  }
}

void NomadHolds::add_claims(const StoredCsiVolume& stored) {
  const std::string mention = mention_of(stored.volume);
  for (const bool writes : {true, false}) {
    for (const std::string& alloc : writes ? stored.writers : stored.readers) {
      add(stored,
          {stored.access_mode, writes,
           fmt::format("Nomad's allocation {} has a claim on {}", short_id(alloc), mention), nullptr});
    }
  }
  if (stored.writers.empty() && stored.readers.empty() && !stored.access_mode.empty())
    add(stored, {stored.access_mode, true, fmt::format("Nomad is still releasing {}", mention), nullptr});
}

void NomadHolds::add_user(const VolumeUse& use, const std::string& who, const std::string& remedy) {
  const VolumeRequest& request = *use.request;
  const auto hold_on = [&](const std::string& mention) {
    return Hold{request.access_mode, writes_to(request),
                fmt::format("{}, and uses {}; {}", who, mention, remedy), use.job};
  };
  if (request.type != "csi") {
    by_host_volume_.emplace(without_index(request.source), hold_on("host volume " + quote(request.source)));
    return;
  }
  for (const StoredCsiVolume& stored : nomad_.csi_volumes) {
    if (asks_for(use, stored.volume.namespace_, stored.volume.id.text))
      add(stored, hold_on(mention_of(stored.volume)));
  }
}

std::vector<std::string> NomadHolds::on_disk(const StoredCsiVolume& volume,
                                             const VolumeRequest& request) const {
  std::vector<std::string> sentences;
  for (const std::string& name : disk_names(volume)) {
    for (auto [entry, end] = by_disk_.equal_range(name); entry != end; ++entry) {
      const Hold& hold = entry->second;
      if (!can_share_disk(request, hold.access_mode, hold.writes)) sentences.push_back(hold.sentence);
    }
  }
  return sentences;
}

// A machine may run both clients, with one directory behind the name. Different jobs that write to it shared
// it in Nomad too, unless one of them asks to be alone.
std::vector<std::string> NomadHolds::on_host_volume(const VolumeUse& use) const {
  constexpr std::string_view alone = "single-node-single-writer";
  const auto family = [](const Job& job) {
    return std::pair(job.namespace_, is_child(job) ? job.parent_id : job.id);
  };
  std::vector<std::string> sentences;
  for (auto [entry, end] = by_host_volume_.equal_range(without_index(use.request->source)); entry != end;
       ++entry) {
    const Hold& hold = entry->second;
    const bool excludes = family(*hold.job) == family(*use.job) || hold.access_mode == alone ||
                          use.request->access_mode == alone;
    if (excludes && hold.writes && writes_to(*use.request)) sentences.push_back(hold.sentence);
  }
  return sentences;
}

std::vector<std::string> foreign_attachments(const Workloads& berth, const StoredCsiVolume& stored,
                                             const VolumeRequest& request) {
  const CsiVolume& volume = stored.volume;
  const auto plugin = berth.plugins.find(volume.plugin_id);
  // The provider does not say how a disk is used, so the worst that this mode allows is assumed.
  if (plugin == berth.plugins.end() || can_share_disk(request, request.access_mode, true)) return {};
  if (const std::string& fault = plugin->second.listing_fault; !fault.empty())
    return {fmt::format("plugin {} did not say where its disks are attached: {}", quote(volume.plugin_id),
                        fault)};
  const auto nodes = plugin->second.attachments.find(volume.external_id.text);
  if (nodes == plugin->second.attachments.end()) return {};
  std::vector<std::string> sentences;
  for (const std::string& node : nodes->second) {
    if (stored.attached_to.contains(node)) continue;
    sentences.push_back(
        fmt::format("the provider still has {} attached to {}", mention_of(volume), quote(node)));
  }
  return sentences;
}

}  // namespace berth::importer
