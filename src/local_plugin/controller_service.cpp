#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "local_plugin/copying.hpp"
#include "local_plugin/ext4.hpp"
#include "local_plugin/loop_device.hpp"
#include "local_plugin/rules.hpp"
#include "local_plugin/site.hpp"

namespace berth::local_plugin {
namespace {

using csi::Code;
using csi::Failure;

constexpr size_t max_name_bytes = 1024;

csi::Volume volume_of(const Site& site, const Disk& disk) {
  return {.id = {site.id_of(disk.key)},
          .capacity_bytes = disk.bytes,
          .snapshot_id = disk.label.snapshot_id,
          .clone_id = {disk.label.volume_id},
          .topologies = {topology_of(site.node_id)}};
}

csi::Snapshot snapshot_of(const Site& site, const Disk& disk) {
  return {.id = site.id_of(disk.key),
          .source = {disk.label.volume_id},
          .size_bytes = disk.bytes,
          .created = disk.label.created,
          .ready = true};
}

Status check_name(const std::string& name, const StringMap& parameters) {
  if (name.empty() || name.size() > max_name_bytes) {
    return invalid("a name must have from 1 to {} bytes", max_name_bytes);
  }
  if (parameters.empty()) return {};
  return invalid("the local plugin takes no parameters, but {} is set", quote(parameters.begin()->first));
}

Status check_capabilities(const std::vector<csi::Capability>& capabilities, bool has_file_system) {
  if (capabilities.empty()) return invalid("at least one capability is needed");
  for (const csi::Capability& capability : capabilities) {
    if (Status fits = check_capability(capability, has_file_system); !fits) return fits;
  }
  return {};
}

bool matches(const Disk& disk, const csi::CreateVolume& call) {
  return is_within(call.range, disk.bytes) && check_capabilities(call.capabilities, disk.has_file_system()) &&
         disk.label.snapshot_id == call.snapshot_id && disk.label.volume_id == call.clone_id.text;
}

Result<Disk> make_empty(const Site& site, const csi::CreateVolume& call) {
  const Result<int64_t> bytes = size_for(call.range, 0);
  if (!bytes) return bytes.error();
  const bool is_formatted = std::ranges::any_of(call.capabilities, wants_file_system);
  return site.volumes.add({.name = call.name.text, .file_system_bytes = is_formatted ? *bytes : 0}, *bytes,
                          [&](const std::string& image) { return is_formatted ? format(image) : Status(); });
}

Result<Disk> add_copy(const Site& site, const Shelf& shelf, const Disk& source, Label label, int64_t bytes) {
  if (Status idle = check_not_growing(source); !idle) return idle.error();
  label.file_system_bytes = source.label.file_system_bytes;
  return shelf.add(std::move(label), bytes,
                   [&](const std::string& image) { return copy_disk(source, image, site.is_stopping); });
}

Result<Disk> make_from_source(const Site& site, const csi::CreateVolume& call) {
  const Result<Disk> source = call.clone_id.empty() ? site.snapshots.with_id(call.snapshot_id)
                                                    : site.volumes.with_id(call.clone_id.text);
  if (!source) return source.error();
  if (Status fits = check_capabilities(call.capabilities, source->has_file_system()); !fits) {
    return fits.error().within("the source");
  }
  const Result<int64_t> bytes = size_for(call.range, source->bytes);
  if (!bytes) return bytes.error();
  const Label label{.name = call.name.text, .snapshot_id = call.snapshot_id, .volume_id = call.clone_id.text};
  return add_copy(site, site.volumes, *source, label, *bytes);
}

// Saying that another node's disk is gone would leak it.
Status check_deletion(const Site& site, const Shelf& shelf, const std::string& id) {
  const Result<Disk> disk = shelf.with_id(id);
  if (!disk) {
    if (disk.error().kind == ErrorKind::invalid) return disk.error();
    const std::string key = key_in(id);
    const bool is_foreign =
        disk.error().kind == ErrorKind::not_found && !key.empty() && id != site.id_of(key);
    return is_foreign ? make_error(ErrorKind::conflict, "{} is on another node", quote(id)) : Status();
  }
  const Result<std::optional<LoopDevice>> device = LoopDevice::find(*disk);
  if (!device) return device.error();
  if (!*device) return {};
  const Result<std::vector<std::string>> points = (*device)->mount_points();
  if (!points) return points.error();
  if (!points->empty()) return make_error(ErrorKind::conflict, "it is mounted on {}", quote(points->front()));
  return (*device)->detach();
}

csi::Outcome<csi::Nothing> remove(const Site& site, const Shelf& shelf, const std::string& id) {
  Status removed = check_deletion(site, shelf, id);
  if (removed) removed = shelf.remove(key_in(id));
  if (!removed) return refusal(removed.error());
  return csi::Nothing{};
}

// A token is the key at which the next page starts, so disks that come and go do not shift the others.
template <class Entry>
Result<std::string> fill_page(std::vector<Entry>& page, const Shelf& shelf, int max_entries,
                              const std::string& token,
                              const std::function<std::optional<Entry>(const std::string& key)>& entry_of) {
  if (max_entries < 0) return invalid("the size of a page cannot be negative");
  if (!token.empty() && !is_key(token)) return make_error(ErrorKind::unavailable, "the token is not valid");
  for (const std::string& key : shelf.keys()) {
    if (key < token) continue;
    std::optional<Entry> entry = entry_of(key);
    if (!entry) continue;
    if (max_entries > 0 && std::ssize(page) == max_entries) return key;
    page.push_back(std::move(*entry));
  }
  return "";
}

}  // namespace

csi::Outcome<csi::Volume> answer(const Site& site, const csi::CreateVolume& call) {
  Status valid = check_name(call.name.text, call.parameters);
  if (valid) valid = check_capabilities(call.capabilities, true);
  if (!valid) return refusal(valid.error());
  if (!allows_node(call.topology, site.node_id)) {
    return Failure{Code::resource_exhausted, "the required topology excludes berth.node = " + site.node_id};
  }
  if (const std::optional<Disk> made = site.volumes.named(call.name.text)) {
    if (matches(*made, call)) return volume_of(site, *made);
    return Failure{Code::already_exists,
                   fmt::format("a volume named {} has another size, source or mode", quote(call.name.text))};
  }
  const bool is_empty = call.snapshot_id.empty() && call.clone_id.empty();
  const Result<Disk> disk = is_empty ? make_empty(site, call) : make_from_source(site, call);
  if (!disk) return refusal(disk.error());
  return volume_of(site, *disk);
}

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::DeleteVolume& call) {
  return remove(site, site.volumes, call.volume.text);
}

csi::Outcome<csi::Validation> answer(const Site& site, const csi::ValidateVolumeCapabilities& call) {
  if (call.capabilities.empty()) return refusal(invalid("at least one capability is needed"));
  const Result<Disk> disk = site.volumes.with_id(call.volume.text);
  if (!disk) return refusal(disk.error());
  const Status fits = check_capabilities(call.capabilities, disk->has_file_system());
  if (!fits) return csi::Validation{.message = fits.error().message};
  return csi::Validation{.confirmed = true, .capabilities = call.capabilities};
}

csi::Outcome<csi::VolumePage> answer(const Site& site, const csi::ListVolumes& call) {
  const auto entry_of = [&](const std::string& key) -> std::optional<csi::Volume> {
    const Result<Disk> disk = site.volumes.with_key(key);
    if (disk) return volume_of(site, *disk);
    if (disk.error().kind == ErrorKind::not_found) return std::nullopt;
    return csi::Volume{.id = {site.id_of(key)}, .ailment = disk.error().message};
  };
  csi::VolumePage page;
  const Result<std::string> next =
      fill_page<csi::Volume>(page.volumes, site.volumes, call.max_entries, call.starting_token, entry_of);
  if (!next) return refusal(next.error());
  page.next_token = *next;
  return page;
}

csi::Outcome<csi::Volume> answer(const Site& site, const csi::ControllerGetVolume& call) {
  const Result<Disk> disk = site.volumes.with_id(call.volume.text);
  if (!disk) return refusal(disk.error());
  return volume_of(site, *disk);
}

csi::Outcome<csi::Expanded> answer(const Site& site, const csi::ControllerExpandVolume& call) {
  if (call.range == csi::CapacityRange{}) return refusal(invalid("the new capacity is missing"));
  Result<Disk> disk = site.volumes.with_id(call.volume.text);
  if (!disk) return refusal(disk.error());
  if (const Status idle = check_not_growing(*disk); !idle) return refusal(idle.error());
  const Result<int64_t> bytes = size_for(call.range, disk->bytes);
  if (!bytes) return refusal(bytes.error());
  if (const Status enlarged = site.volumes.enlarge(*disk, *bytes); !enlarged)
    return refusal(enlarged.error());
  return csi::Expanded{.capacity_bytes = disk->bytes, .node_expansion_required = true};
}

csi::Outcome<csi::Snapshot> answer(const Site& site, const csi::CreateSnapshot& call) {
  if (const Status valid = check_name(call.name, call.parameters); !valid) return refusal(valid.error());
  if (const std::optional<Disk> made = site.snapshots.named(call.name)) {
    if (made->label.volume_id == call.volume.text) return snapshot_of(site, *made);
    return Failure{Code::already_exists,
                   fmt::format("a snapshot named {} is of another volume", quote(call.name))};
  }
  const Result<Disk> source = site.volumes.with_id(call.volume.text);
  if (!source) return refusal(source.error());
  const Result<Disk> disk = add_copy(site, site.snapshots, *source,
                                     {.name = call.name, .volume_id = call.volume.text}, source->bytes);
  if (!disk) return refusal(disk.error());
  return snapshot_of(site, *disk);
}

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::DeleteSnapshot& call) {
  return remove(site, site.snapshots, call.snapshot_id);
}

csi::Outcome<csi::SnapshotPage> answer(const Site& site, const csi::ListSnapshots& call) {
  const auto entry_of = [&](const std::string& key) -> std::optional<csi::Snapshot> {
    if (!call.snapshot_id.empty() && key != key_in(call.snapshot_id)) return std::nullopt;
    const Result<Disk> disk = site.snapshots.with_key(key);
    if (!disk || (!call.source.empty() && disk->label.volume_id != call.source.text)) return std::nullopt;
    return snapshot_of(site, *disk);
  };
  csi::SnapshotPage page;
  const Result<std::string> next = fill_page<csi::Snapshot>(page.snapshots, site.snapshots, call.max_entries,
                                                            call.starting_token, entry_of);
  if (!next) return refusal(next.error());
  page.next_token = *next;
  return page;
}

}  // namespace berth::local_plugin
