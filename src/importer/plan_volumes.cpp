#include "importer/plan_volumes.hpp"

#include <algorithm>
#include <utility>

#include "model/csi_volume_rules.hpp"

namespace berth::importer {
namespace {

CsiVolume registration_of(const CsiVolume& original, const CsiVolume* file) {
  CsiVolume volume = specification_of(original);
  if (volume.external_id.empty()) volume.external_id.text = volume.id.text;
  // A disk may have been made in just one of the places that were asked for, and a registration has no other
  // way to say which.
  List<CsiTopology> places = original.topologies;
  std::erase(places, CsiTopology());
  if (!places.empty() && places != volume.requested_topologies.value_or(CsiTopologyRequest()).required)
    volume.requested_topologies = CsiTopologyRequest{.required = std::move(places)};
  volume.secrets = file != nullptr ? file->secrets : StringMap();
  if (file != nullptr && file->mount_options && volume.mount_options)
    volume.mount_options->mount_flags = file->mount_options->mount_flags;
  return volume;
}

void check_plugin(const Situation& situation, const std::string& id, Step& step) {
  const auto plugin = situation.berth.plugins.find(id);
  if (plugin != situation.berth.plugins.end() && plugin->second.is_ready) return;
  situation.coming_plugins.contains(id)
      ? step.judge(Verdict::follows, fmt::format("it needs plugin {} to be healthy in Berth", quote(id)))
      : step.judge(Verdict::held,
                   fmt::format("Berth has no healthy plugin {}; run its jobs first", quote(id)));
}

// A job that waits in Berth for a volume starts as soon as that is registered.
template <class HoldsOf>
void check_waiting_jobs(const Situation& situation, const std::string& namespace_, const std::string& name,
                        const HoldsOf& holds_of, Step& step) {
  for (const StoredJob& stored : situation.berth.jobs) {
    for (const VolumeUse& use : may_run(stored.job) ? volume_uses(stored.job) : std::vector<VolumeUse>()) {
      if (!asks_for(use, namespace_, name)) continue;
      std::vector<std::string> holds = holds_of(use);
      if (!situation.nomad.unread.empty()) holds.emplace_back("not all of Nomad could be read");
      for (const std::string& hold : holds) {
        step.judge(Verdict::held,
                   fmt::format("Berth's job {} would start on it, but {}", quote(*stored.job.id), hold));
      }
    }
  }
}

}  // namespace

const StoredCsiVolume* same_volume_in(const Workloads& cluster, const CsiVolume& volume) {
  const auto found = std::ranges::find_if(cluster.csi_volumes, [&](const StoredCsiVolume& other) {
    return other.volume.id == volume.id && other.volume.namespace_ == volume.namespace_;
  });
  return found == cluster.csi_volumes.end() ? nullptr : &*found;
}

const CsiVolume* file_for(const Options& options, const CsiVolume& volume) {
  const auto found = std::ranges::find_if(options.volume_files, [&](const CsiVolume& file) {
    return file.id == volume.id &&
           volume.namespace_ == (file.namespace_.empty() ? default_namespace : file.namespace_);
  });
  return found == options.volume_files.end() ? nullptr : &*found;
}

bool is_same_disk(const CsiVolume& one, const CsiVolume& other) {
  const auto disk = [](const CsiVolume& volume) {
    return volume.external_id.empty() ? volume.id.text : volume.external_id.text;
  };
  return one.plugin_id == other.plugin_id && disk(one) == disk(other);
}

Step csi_volume_step(const Situation& situation, const StoredCsiVolume& stored) {
  const CsiVolume* file = file_for(situation.options, stored.volume);
  const CsiVolume volume = registration_of(stored.volume, file);
  Step step{{.kind = "CSI volume", .namespace_ = volume.namespace_, .name = volume.id.text}, volume};
  if (const StoredCsiVolume* own = same_volume_in(situation.berth, volume)) {
    step.finding.verdict = Verdict::present;
    if (!is_same_disk(volume, own->volume))
      step.judge(Verdict::held, "Berth's volume of that ID names another disk; deregister it first");
    if (file != nullptr) {
      step.finding.warnings.emplace_back(
          "its -volume-file is not used again; `berth volume register FILE` sets its secrets and mount "
          "flags");
    }
    return step;
  }
  if (file == nullptr) {
    step.finding.warnings.emplace_back(
        "its secrets, if it has any, cannot be read from Nomad; give its specification with -volume-file");
  }
  if (volume.mount_options && std::ranges::count(volume.mount_options->mount_flags, redacted) > 0) {
    step.judge(Verdict::held, "its mount_flags cannot be read from Nomad; give them with -volume-file");
  } else if (const Status valid = check_specification(volume); !valid) {
    step.judge(Verdict::refused, valid.error().message);
  }
  check_plugin(situation, volume.plugin_id, step);
  const auto holds_of = [&](const VolumeUse& use) {
    std::vector<std::string> holds = situation.holds.on_disk(stored, *use.request);
    std::ranges::move(foreign_attachments(situation.berth, stored, *use.request), std::back_inserter(holds));
    return holds;
  };
  check_waiting_jobs(situation, volume.namespace_, volume.id.text, holds_of, step);
  return step;
}

Step host_volume_step(const Situation& situation, const StoredHostVolume& stored) {
  const HostVolume& original = stored.volume;
  Step step{{.kind = "host volume",
             .namespace_ = original.namespace_,
             .name = original.name + " on " + stored.node_name}};
  for (const StoredHostVolume& own : situation.berth.host_volumes) {
    if (own.node_name != stored.node_name || own.volume.name != original.name) continue;
    const bool is_same =
        own.volume.host_path == original.host_path && own.volume.namespace_ == original.namespace_;
    step.finding.verdict = Verdict::present;
    if (!is_same) step.judge(Verdict::differs, "Berth's has another path or namespace, and is kept");
    return step;
  }
  HostVolume volume{.namespace_ = original.namespace_,
                    .name = original.name,
                    .capacity_bytes = original.capacity_bytes,
                    .requested_capabilities = original.requested_capabilities,
                    .host_path = original.host_path};
  if (situation.berth.node_ids.count(stored.node_name) == 1) {
    volume.node_id = situation.berth.node_ids.find(stored.node_name)->second;
  } else {
    step.judge(Verdict::held,
               fmt::format("Berth needs exactly one ready node named {}", quote(stored.node_name)));
  }
  if (!original.plugin_id.empty()) {
    step.finding.warnings.push_back(
        fmt::format("it is registered at {} without its plugin; deleting it in Nomad deletes the data",
                    quote(volume.host_path)));
  }
  const auto holds_of = [&](const VolumeUse& use) { return situation.holds.on_host_volume(use); };
  check_waiting_jobs(situation, volume.namespace_, volume.name, holds_of, step);
  step.object = std::move(volume);
  return step;
}

}  // namespace berth::importer
