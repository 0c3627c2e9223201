#include "server/provisioning/inspection.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "server/provisioning/disks.hpp"
#include "server/provisioning/intents.hpp"
#include "server/provisioning/listings.hpp"

namespace berth::server {
namespace {

constexpr size_t most_candidates = 10;

// Some plugins, such as Cinder's, confirm by naming the access mode alone.
bool confirms(const csi::Capability& confirmed, const csi::Capability& asked) {
  const bool same_attachment =
      confirmed.attachment_mode.empty() || confirmed.attachment_mode == asked.attachment_mode;
  const bool same_type =
      confirmed.fs_type.empty() || asked.fs_type.empty() || confirmed.fs_type == asked.fs_type;
  return confirmed.access_mode == asked.access_mode && same_attachment && same_type;
}

// A plugin that does not know a field may confirm without it, so an answer alone is no approval.
Status check_confirmed(const std::vector<csi::Capability>& asked, const csi::Validation& answer) {
  for (const csi::Capability& capability : asked) {
    const auto matches = [&](const csi::Capability& confirmed) { return confirms(confirmed, capability); };
    if (answer.confirmed && std::ranges::any_of(answer.capabilities, matches)) continue;
    const std::string what =
        answer.confirmed || asked.size() == 1
            ? fmt::format("the capability {}, {}", capability.access_mode, capability.attachment_mode)
            : "these capabilities";
    return invalid("the plugin does not confirm that the disk has {}{}", what,
                   answer.message.empty() ? "" : ": " + answer.message);
  }
  return {};
}

bool resembles(const csi::Volume& disk, const CsiVolume& volume) {
  const auto mentions_it = [&](const std::string& text) {
    return text.find(volume.id.text) != std::string::npos || text.find(volume.name.text) != std::string::npos;
  };
  return mentions_it(disk.id.text) ||
         std::ranges::any_of(disk.context, [&](const auto& entry) { return mentions_it(entry.second); });
}

// CSI lists no names. So these are the disks that mention the volume or, failing that, those that no volume
// has.
std::string candidates_among(std::vector<csi::Volume> disks, const store::State& state,
                             const CsiVolume& volume) {
  const auto is_alike = [&](const csi::Volume& disk) { return resembles(disk, volume); };
  const bool any_alike = std::ranges::any_of(disks, is_alike);
  std::set<ExternalId> taken;
  for (const auto& [key, other] : state.table<CsiVolume>().rows()) {
    if (other->plugin_id == volume.plugin_id) taken.insert(other->external_id);
  }
  std::erase_if(
      disks, [&](const csi::Volume& disk) { return any_alike ? !is_alike(disk) : taken.contains(disk.id); });
  if (disks.empty()) return "";
  std::string text = any_alike ? "\nThe provider has these disks that match:"
                               : "\nNo volume names these disks of the provider:";
  for (size_t i = 0; i < std::min(disks.size(), most_candidates); ++i) {
    text += fmt::format("\n  external_id = {}  # {} bytes", to_json(disks[i].id), disks[i].capacity_bytes);
  }
  if (disks.size() > most_candidates) text += fmt::format("\n  and {} more", disks.size() - most_candidates);
  return text;
}

class Inspection : public std::enable_shared_from_this<Inspection> {
 public:
  Inspection(const Context& context, Errands& errands, CsiVolume volume, CsiControllerInfo abilities,
             std::function<void(Result<DiskFindings>)> done)
      : context_(context),
        errands_(errands),
        volume_(std::move(volume)),
        abilities_(abilities),
        terms_{destination_of(context.state(), volume_), store::disk_key(volume_),
               errands.request_deadline()},
        done_(std::move(done)) {}

  void refuse_with_candidates() {
    list_disks(
        context_, errands_, volume_.plugin_id, {},
        [self = shared_from_this()](Result<Listing<csi::Volume>> listed) {
          self->done_(invalid(
              "`volume register` needs external_id, the provider's own ID for a disk that exists, which is "
              "neither the volume's id nor its name; `berth volume create` makes a new disk{}",
              listed ? candidates_among(std::move(listed->items), self->context_.state(), self->volume_)
                     : ""));
        });
  }

  void look_up() {
    if (!abilities_.supports_get) return search();
    errands_.ask(
        terms_, csi::ControllerGetVolume{volume_.external_id}, [self = shared_from_this()](const auto& disk) {
          if (disk) return self->found(*disk);
          const csi::Code code = disk.failure().code;
          const bool may_be_listed = self->abilities_.supports_list_volumes &&
                                     csi::is_definite(disk.failure()) && code != csi::Code::not_found;
          if (may_be_listed || code == csi::Code::unimplemented) return self->search();
          // The call takes no secrets, so the last word on a refusal is left to validation, which
          // does.
          self->not_described(csi::to_error(csi::ControllerGetVolume::rpc, disk.failure()));
        });
  }

  void validate() {
    const std::vector<csi::Capability> asked = capabilities_of(volume_, abilities_);
    const csi::ValidateVolumeCapabilities request{volume_.external_id, volume_.context, asked,
                                                  volume_.parameters, volume_.secrets};
    errands_.ask(terms_, request, [self = shared_from_this(), asked](const auto& answer) {
      const Status valid = answer ? check_confirmed(asked, *answer) : self->excuse(answer.failure());
      valid ? self->done_(std::move(self->findings_)) : self->done_(valid.error());
    });
  }

 private:
  void search() {
    if (!abilities_.supports_list_volumes) return validate();
    list_disks(context_, errands_, volume_.plugin_id, {},
               [self = shared_from_this()](Result<Listing<csi::Volume>> listed) {
                 if (!listed) return self->not_described(listed.error());
                 const auto disk =
                     std::ranges::find(listed->items, self->volume_.external_id, &csi::Volume::id);
                 if (disk != listed->items.end()) return self->found(*disk);
                 // One listing never proves that a disk is gone.
                 self->not_described(invalid("the plugin does not list it"));
               });
  }

  void found(const csi::Volume& disk) {
    findings_.disk = disk;
    adopt(volume_, disk);
    if (disk.capacity_bytes > 0 && disk.capacity_bytes < volume_.requested_capacity_min) {
      findings_.warnings.push_back(
          fmt::format("the disk has {} bytes, which is less than capacity_min; to grow it, raise "
                      "capacity_min and submit again",
                      disk.capacity_bytes));
    }
    validate();
  }

  void not_described(const Error& why) {
    if (volume_.context.empty()) {
      const Error error = why.within("the disk's context could not be fetched");
      if (why.kind != ErrorKind::invalid)
        return done_(make_error(why.kind, "{}; try again, or give a context block", error.message));
      findings_.warnings.push_back(error.message);
    }
    validate();
  }

  Status excuse(const csi::Failure& failure) {
    const Error error = csi::to_error(csi::ValidateVolumeCapabilities::rpc, failure);
    if (!is_refusal(failure)) return error;
    if (failure.code == csi::Code::not_found) {
      return error.within(
          fmt::format("the provider has no disk with the external_id {}", quote(volume_.external_id.text)));
    }
    if (failure.code != csi::Code::unimplemented) return error;
    findings_.warnings.emplace_back(
        "the plugin cannot validate a disk, so the capabilities are taken on trust");
    return {};
  }

  const Context& context_;
  Errands& errands_;
  CsiVolume volume_;
  CsiControllerInfo abilities_;
  Errands::Terms terms_;
  std::function<void(Result<DiskFindings>)> done_;
  DiskFindings findings_;
};

}  // namespace

void inspect_disk(const Context& context, Errands& errands, Admission admission,
                  std::function<void(Result<DiskFindings>)> done) {
  const Ref<CsiPlugin> plugin = context.state().find<CsiPlugin>(admission.volume.plugin_id);
  if (awaits_controller(*plugin) && admission.inquiry != Inquiry::candidates) {
    return done(make_error(ErrorKind::unavailable, "no controller of plugin {} has been ready yet",
                           quote(plugin->id)));
  }
  const auto inspection =
      std::make_shared<Inspection>(context, errands, std::move(admission.volume),
                                   plugin->controller.value_or(CsiControllerInfo{}), std::move(done));
  if (admission.inquiry == Inquiry::candidates) return inspection->refuse_with_candidates();
  admission.inquiry == Inquiry::disk ? inspection->look_up() : inspection->validate();
}

void adopt(CsiVolume& volume, const csi::Volume& disk) {
  volume.capacity = disk.capacity_bytes;
  if (volume.context.empty()) volume.context = disk.context;
  if (!disk.topologies.empty()) volume.topologies = disk.topologies;
}

}  // namespace berth::server
