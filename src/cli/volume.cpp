#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "cli/commands.hpp"
#include "cli/csi_volume.hpp"
#include "cli/csi_volume_view.hpp"
#include "cli/host_volume.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "cli/volume_examples.hpp"
#include "cli/volume_view.hpp"
#include "jobspec/volume_file.hpp"

namespace berth::cli {
namespace {

struct Kinds {
  bool csi = true;
  bool host = true;
};

// Those that -type and the flags of one kind leave.
Result<Kinds> kinds_of(const Arguments& arguments) {
  const std::string type = arguments.text("type");
  if (!type.empty() && type != "host" && type != "csi")
    return invalid("-type must be host or csi, not {}", quote(type));
  Kinds kinds{.csi = type != "host", .host = type != "csi"};
  for (const std::string_view flag : {"plugin_id", "hcl", "secret"}) {
    if (!arguments.given(flag)) continue;
    if (!kinds.csi) return invalid("-{} is for CSI volumes", flag);
    kinds.host = false;
  }
  if (arguments.given("node-pool")) {
    if (!kinds.host) return invalid("-node-pool is for host volumes");
    kinds.csi = false;
  }
  return kinds;
}

Result<jobspec::VolumeFile> read_specification(Session& session) {
  const Result<InputFile> input = read_input(session.operand(0));
  if (!input) return input.error();
  jobspec::VolumeFile file = jobspec::parse_volume_file(input->name, input->bytes);
  if (file.host || file.csi) return file;
  // The line at fault may hold a secret or a mount flag.
  if (input->bytes.find("secrets") != std::string::npos ||
      input->bytes.find("mount_flags") != std::string::npos) {
    for (Diagnostic& diagnostic : file.diagnostics) {
      diagnostic.source_line.clear();
    }
  }
  return invalid("{}", render(file.diagnostics));
}

Result<int> create(Session& session) {
  Result<jobspec::VolumeFile> file = read_specification(session);
  if (!file) return file.error();
  return file->csi ? create_csi_volume(session, *file->csi) : create_host_volume(session, *file->host);
}

Result<int> register_volume(Session& session) {
  Result<jobspec::VolumeFile> file = read_specification(session);
  if (!file) return file.error();
  return file->csi ? register_csi_volume(session, *file->csi) : register_host_volume(session, *file->host);
}

struct Found {
  std::optional<CsiVolumeRow> csi;
  std::optional<HostVolume> host;
};

// Whoever takes a CSI volume's name for its ID must not lose a host volume whose ID starts alike.
Status check_names_no_csi_volume(const Session& session, const std::string& prefix, const HostVolume& host) {
  const Result<Target> list = csi_volume_list(session);
  const auto rows = list ? decode<std::vector<CsiVolumeRow>>(session.api().get(*list)) : list.error();
  if (!rows) return rows.error();
  for (const CsiVolumeRow& row : *rows) {
    if (!row.volume.name.text.starts_with(prefix) && row.volume.external_id.text != prefix) continue;
    return invalid("{} may mean the CSI volume with the ID {}; if host volume {} is meant, give -type host",
                   quote(prefix), quote(row.volume.id.text), host.id);
  }
  return {};
}

// A CSI volume's whole ID wins. Otherwise the prefix must fit volumes of one kind alone.
Result<Found> find_volume(const Session& session, Kinds kinds, Match csi_match) {
  const std::string prefix = session.operand(0);
  if (!kinds.csi) {
    Result<HostVolume> host = find_host_volume(session, prefix);
    if (!host) return host.error();
    return Found{.host = *std::move(host)};
  }
  const Result<CsiVolumeRow> csi = find_csi_volume(session.api(), prefix, csi_match);
  if (csi && (csi->volume.id.text == prefix || !kinds.host)) return Found{.csi = *csi};
  if (!csi && (csi.error().kind != ErrorKind::not_found || !kinds.host)) return csi.error();

  const Result<HostVolume> host = find_host_volume(session, prefix);
  if (!host && host.error().kind == ErrorKind::not_found)
    return csi ? Result<Found>(Found{.csi = *csi}) : csi.error();
  if (csi)
    return invalid("{} matches both CSI and host volumes; give -type, or more of the ID", quote(prefix));
  if (!host) return host.error();
  if (csi_match == Match::whole_id) {
    if (const Status plain = check_names_no_csi_volume(session, prefix, *host); !plain) return plain.error();
  }
  return Found{.host = *host};
}

Result<int> list_host_volumes(Session& session) {
  const Result<Target> list = host_volume_list(session);
  if (!list) return list.error();
  return print_table<HostVolume>(session, *list, Order::as_sent, "No dynamic host volumes", volume_table);
}

Result<int> list_both_as_json(Session& session) {
  std::vector<RawJson> rows;
  for (const Result<Target>& list : {csi_volume_list(session), host_volume_list(session)}) {
    const auto part = list ? decode<std::vector<RawJson>>(session.api().get(*list)) : list.error();
    if (!part) return part.error();
    rows.insert(rows.end(), part->begin(), part->end());
  }
  session.output().json(to_json(rows));
  return exit_success;
}

// A kind of which there is none goes unmentioned.
Result<int> list_both(Session& session) {
  const Result<Target> csi_list = csi_volume_list(session);
  const Result<Target> host_list = host_volume_list(session);
  if (!csi_list || !host_list) return csi_list ? host_list.error() : csi_list.error();
  const auto csi = decode<std::vector<CsiVolumeRow>>(session.api().get(*csi_list));
  if (!csi) return csi.error();
  if (csi->empty()) {
    return print_table<HostVolume>(session, *host_list, Order::as_sent,
                                   "No CSI volumes\nNo dynamic host volumes", volume_table);
  }
  const auto host = decode<std::vector<HostVolume>>(session.api().get(*host_list));
  if (!host) return host.error();
  Report report = {{host->empty() ? "" : "CSI Volumes", csi_volume_table(*csi, session.view())}};
  if (!host->empty()) report.push_back({"Dynamic Host Volumes", volume_table(*host, session.view())});
  session.output().show(report);
  return exit_success;
}

Result<int> volume_status(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<Kinds> kinds = kinds_of(arguments);
  if (!kinds) return kinds.error();
  if (arguments.on("json") && arguments.on("hcl")) return invalid("-json and -hcl cannot be used together");
  if (!arguments.positional().empty()) {
    if (const Status fitting = refuse_list_flags(arguments); !fitting) return fitting.error();
    const Result<Found> found = find_volume(session, *kinds, Match::prefix);
    if (!found) return found.error();
    return found->csi ? show_csi_volume(session, found->csi->volume)
                      : show_host_volume(session, *found->host);
  }
  if (arguments.on("hcl")) return invalid("-hcl needs a volume's ID");
  if (!kinds->host) return list_csi_volumes(session);
  if (!kinds->csi) return list_host_volumes(session);
  if (!refuse_list_flags(arguments)) return invalid("-filter, -per-page and -page-token need -type");
  return arguments.on("json") ? list_both_as_json(session) : list_both(session);
}

Result<int> delete_volume(Session& session) {
  const Result<Kinds> kinds = kinds_of(session.arguments());
  if (!kinds) return kinds.error();
  const Result<Found> found = find_volume(session, *kinds, Match::whole_id);
  if (!found) return found.error();
  return found->csi ? delete_csi_volume(session, found->csi->volume)
                    : delete_host_volume(session, *found->host);
}

Result<int> init(Session& session) {
  const Result<Kinds> kinds = kinds_of(session.arguments());
  if (!kinds) return kinds.error();
  const bool as_json = session.arguments().on("json");
  const std::string_view csi = as_json ? examples::csi_json : examples::csi_hcl;
  const std::string_view host = as_json ? examples::host_json : examples::host_hcl;
  std::string path = session.operand(0);
  if (path.empty()) path = as_json ? "volume.json" : "volume.hcl";
  const Status created = create_local_file(path, kinds->host ? host : csi);
  if (!created) return created.error();
  session.output().say("Example volume specification written to " + path);
  return exit_success;
}

Command on_one(std::string_view operand, SessionAction handler, Command command) {
  command.operands = operand;
  command.min_operands = operand.starts_with('[') ? 0 : 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

constexpr Flag type_flag{"type", "type", "Look only at volumes of this type: csi or host."};

std::vector<Command> submitting_commands() {
  constexpr Flag id_flag{"id", "volume", "Update this volume, whatever id the file gives."};
  constexpr Flag policy_flag{.name = "policy-override", .refusal = "Berth has no Sentinel policies"};
  return {
      on_one("<file>", create,
             {.name = "volume create",
              .summary = "Have a plugin make a volume",
              .description =
                  "Has a plugin make the volume that the file, or \"-\" for standard input, specifies, "
                  "and waits until it is ready. A file with the id of a volume updates that volume, and "
                  "a higher capacity_min grows it.",
              .flags = {{"detach", "", "Print only the line with the volume's ID."},
                        id_flag,
                        verbose_flag,
                        policy_flag},
              .examples = {"berth volume create volume.hcl"}}),
      on_one("<file>", register_volume,
             {.name = "volume register",
              .summary = "Offer an existing disk or path as a volume",
              .description =
                  "Makes available to jobs the disk that has the file's external_id or, for a host volume, "
                  "the host_path on the node with its node_id. A file with the id of a volume updates that "
                  "volume.",
              .flags = {id_flag, policy_flag},
              .examples = {"berth volume register volume.hcl"}}),
      on_one("[file]", init,
             {.name = "volume init",
              .summary = "Write an example volume specification",
              .description =
                  "Writes it to volume.hcl unless another name is given. An existing file is never replaced.",
              .flags = {{"type", "type", "The type of volume: csi or host. Default: host."},
                        {"json", "", "Write JSON, to volume.json."}},
              .examples = {"berth volume init -type csi"}}),
  };
}

Command volume_status_command() {
  return on_one(
      "[volume]", volume_status,
      {.name = "volume status",
       .summary = "List volumes, or show one",
       .description =
           "Lists CSI volumes and dynamic host volumes or, given an ID, shows one: who uses it, where it "
           "is attached, and what each step waits for. Static host volumes show in \"node status\".\n"
           "For a CSI volume, -json and -hcl print a specification that can be submitted again. With "
           "-type csi -verbose, the list also has the disks that each provider knows.",
       .flags = {type_flag,
                 {"plugin_id", "plugin", "List only this CSI plugin's."},
                 {"node", "node", "List only those on this node."},
                 {"node-pool", "pool", "List only the host volumes in this node pool."},
                 {"short", "", "Leave out capabilities and users."},
                 {"hcl", "", "Print a CSI volume's specification."},
                 filter_flag,
                 per_page_flag,
                 page_token_flag,
                 verbose_flag,
                 json_flag,
                 template_flag},
       .examples = {"berth volume status", "berth volume status -hcl data"}});
}

std::vector<Command> removing_commands() {
  return {
      on_one("<volume>", delete_volume,
             {.name = "volume delete",
              .summary = "Delete a volume and its data",
              .description =
                  "Has the plugin delete a volume that nothing uses, with its data. A CSI volume goes by "
                  "its whole ID. The data of a registered host volume stays.",
              .flags = {type_flag,
                        {"force", "", "Forget a host volume even if its node is down or its plugin fails."},
                        secret_flag},
              .examples = {"berth volume delete data", "berth volume delete -type host 070dc8ca"}}),
      on_one(
          "<volume>", deregister_csi_volume,
          {.name = "volume deregister",
           .summary = "Forget a CSI volume, and leave its disk",
           .description =
               "Forgets the volume with this whole ID, unless it is in use. The disk and its data stay "
               "at the provider.",
           .flags =
               {{"force", "",
                 "Do not wait for ended allocations to release it, or for its plugin. The release goes on."}},
           .examples = {"berth volume deregister data"}}),
      with_session(
          detach_csi_volume,
          {.name = "volume detach",
           .operands = "<volume> <node>",
           .min_operands = 2,
           .max_operands = 2,
           .summary = "Take a CSI volume from a node that is down",
           .description =
               "By this you vouch that the node no longer writes to the volume, as when its machine is off. "
               "If it still does, the volume may get two writers. A node that is up lets go by itself.",
           .flags = {{"force", "",
                      "Go past an unmount or a detach that keeps failing, once you have seen to it."}},
           .examples = {"berth volume detach data 5f3a09c1"}}),
  };
}

std::vector<Command> claim_commands() {
  return {
      on_one("[claim]", list_claims,
             {.name = "volume claim list",
              .summary = "List the claims of sticky volumes",
              .description = "A claim ties an allocation and its replacements to one dynamic host volume.",
              .flags = {{"job", "job", "List only this job's."},
                        {"group", "group", "List only this group's."},
                        {"volume-name", "name", "List only those on volumes of this name."},
                        verbose_flag,
                        json_flag,
                        template_flag},
              .examples = {"berth volume claim list -job db"}}),
      on_one("<claim>", delete_claim,
             {.name = "volume claim delete",
              .summary = "Let an allocation move to another volume",
              .description = "The allocation's next replacement takes any volume of the right name.",
              .flags = {{"y", "", "Do not ask for confirmation."}},
              .examples = {"berth volume claim delete 81b43af2"}}),
  };
}

}  // namespace

std::vector<Command> volume_commands() {
  std::vector<Command> all = {volume_status_command()};
  for (const auto part : {submitting_commands, removing_commands, claim_commands}) {
    std::ranges::move(part(), std::back_inserter(all));
  }
  return all;
}

}  // namespace berth::cli
