#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/local_files.hpp"
#include "cli/lookup.hpp"
#include "cli/volume_view.hpp"
#include "jobspec/volume_file.hpp"
#include "model/volume_rules.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view example_hcl = R"(type = "host"
name = "example"

# mkdir makes a directory. Other plugins are programs in the client's host_volume_plugin_dir.
plugin_id = "mkdir"
parameters {
  mode = "0755"
}

# For plugins that can set a size.
# capacity_min = "1GiB"
# capacity_max = "2GiB"

# Without node_id, the volume goes to any node that fits node_pool and the constraints.
constraint {
  attribute = "${attr.kernel.name}"
  value     = "linux"
}

# One block for each way in which jobs may use it.
capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}
)";

constexpr std::string_view example_json = R"({
  "type": "host",
  "name": "example",
  "plugin_id": "mkdir",
  "parameters": {"mode": "0755"},
  "constraint": [{"attribute": "${attr.kernel.name}", "value": "linux"}],
  "capability": [{"access_mode": "single-node-writer", "attachment_mode": "file-system"}]
}
)";

constexpr std::string_view no_csi = "Berth has no CSI volumes yet";
constexpr Flag type_flag{"type", "type", "The type of volume. Only \"host\" exists so far."};

// A plugin may take a minute, and another to undo what it began.
constexpr Duration plugin_patience = 3min;

struct VolumeUsers {
  List<AllocationStub> allocations;
};
BOOST_DESCRIBE_STRUCT(VolumeUsers, (), (allocations))

Status check_type(const Session& session) {
  const std::string type = session.arguments().text("type", "host");
  if (type == "csi") return invalid("{}", no_csi);
  if (type != "host") return invalid("-type must be host or csi, not {}", quote(type));
  return {};
}

Target volume_list() {
  return Target("/v1/volumes").with("type", "host");
}

template <class T, class ToTable>
Result<T> find_one(const Api& api, const Target& list, std::string_view noun, const std::string& prefix,
                   const ToTable& to_table) {
  if (prefix.empty()) return invalid("the {}'s ID is empty", noun);
  const auto found = decode<std::vector<T>>(api.get(list.with("prefix", to_lower(prefix))));
  if (!found) return found.error();
  if (found->empty())
    return not_found("no {} has an ID that starts with {}{}", noun, quote(prefix), where_searched(api));
  if (found->size() == 1) return found->front();
  return invalid("{} matches several {}s\n\n{}", quote(prefix), noun, to_table(*found, {.verbose = true}));
}

Result<HostVolume> find_volume(const Session& session, const std::string& prefix) {
  return find_one<HostVolume>(session.api(), volume_list(), "volume", prefix, volume_table);
}

Result<HostVolume> submit(Session& session, std::string_view verb) {
  const Result<InputFile> input = read_input(session.operand(0));
  if (!input) return input.error();
  jobspec::VolumeFile file = jobspec::parse_volume_file(input->name, input->bytes);
  if (!file.host) return invalid("{}", render(file.diagnostics));

  HostVolume& volume = *file.host;
  if (session.arguments().given("namespace")) volume.namespace_ = session.arguments().text("namespace");
  if (session.arguments().given("id")) {
    const Result<HostVolume> existing = find_volume(session, session.arguments().text("id"));
    if (!existing) return existing.error();
    volume.id = existing->id;
  }
  if (!volume.node_id.empty()) {
    const auto node = find_node(session.api(), volume.node_id);
    if (!node) return node.error().within("node_id");
    volume.node_id = node->value.id;
  }
  const auto reply = decode<HostVolumeMessage>(
      session.new_connection(plugin_patience)
          .put(Target("/v1/volume/host") / verb, to_json(HostVolumeMessage{.volume = volume})));
  if (!reply) return reply.error();
  if (!reply->volume) return failure("the agent's answer has no volume");
  return *reply->volume;
}

Result<int> create(Session& session) {
  const Result<HostVolume> volume = submit(session, "create");
  if (!volume) return volume.error();
  session.output().say(fmt::format("Created host volume {} with ID {}", volume->name, volume->id));
  if (!session.arguments().on("detach")) session.output().say("\n" + volume_facts(*volume));
  return exit_success;
}

Result<int> register_volume(Session& session) {
  const Result<HostVolume> volume = submit(session, "register");
  if (!volume) return volume.error();
  session.output().say(fmt::format("Registered host volume {} with ID {}", volume->name, volume->id));
  return exit_success;
}

Result<int> show_volume(Session& session) {
  const Result<HostVolume> row = find_volume(session, session.operand(0));
  if (!row) return row.error();
  const auto volume =
      session.api().in_namespace(row->namespace_).fetch<HostVolume>(Target("/v1/volume/host") / row->id);
  if (!volume) return volume.error();
  const Result<VolumeUsers> users = decode<VolumeUsers>(volume->json);
  if (!users) return users.error();
  if (session.arguments().on("json")) {
    session.output().json(volume->json);
  } else if (session.arguments().on("short")) {
    session.output().say(volume_facts(volume->value));
  } else {
    session.output().show(volume_report(volume->value, users->allocations, session.view()));
  }
  return exit_success;
}

Result<int> status(Session& session) {
  if (const Status known = check_type(session); !known) return known.error();
  if (!session.arguments().positional().empty()) return show_volume(session);
  Target list = volume_list().with("node_pool", session.arguments().text("node-pool"));
  if (session.arguments().given("node")) {
    const auto node = find_node(session.api(), session.arguments().text("node"));
    if (!node) return node.error();
    list = list.with("node_id", node->value.id);
  }
  return print_table<HostVolume>(session, list, Order::as_sent, "No dynamic host volumes", volume_table);
}

Result<int> delete_volume(Session& session) {
  if (const Status known = check_type(session); !known) return known.error();
  const Result<HostVolume> volume = find_volume(session, session.operand(0));
  if (!volume) return volume.error();
  const Target target =
      (Target("/v1/volume/host") / volume->id).with_flag("force", session.arguments().on("force"));
  const auto reply = session.new_connection(plugin_patience).in_namespace(volume->namespace_).remove(target);
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted volume {}", quote(volume->id)));
  return exit_success;
}

Result<int> init(Session& session) {
  if (const Status known = check_type(session); !known) return known.error();
  const bool as_json = session.arguments().on("json");
  std::string path = session.operand(0);
  if (path.empty()) path = as_json ? "volume.json" : "volume.hcl";
  const Status created = create_local_file(path, as_json ? example_json : example_hcl);
  if (!created) return created.error();
  session.output().say("Example volume specification written to " + path);
  return exit_success;
}

Result<int> list_claims(Session& session) {
  const Target list = Target("/v1/volumes/claims")
                          .with("prefix", session.operand(0))
                          .with("job_id", session.arguments().text("job"))
                          .with("task_group", session.arguments().text("group"))
                          .with("volume_name", session.arguments().text("volume-name"));
  return print_table<HostVolumeClaim>(session, list, Order::as_sent, "No volume claims", claim_table);
}

Result<int> delete_claim(Session& session) {
  const auto claim = find_one<HostVolumeClaim>(session.api(), Target("/v1/volumes/claims"), "volume claim",
                                               session.operand(0), claim_table);
  if (!claim) return claim.error();
  if (!session.arguments().on("y")) {
    session.output().say(fmt::format("The next replacement in job {} may then get other data. Delete? [y/N]",
                                     quote(claim->job_id)));
    const std::string answer = to_lower(trim(session.console().read_line().value_or("")));
    if (answer != "y" && answer != "yes") return invalid("the claim was not deleted");
  }
  const auto reply = session.api().remove(Target("/v1/volumes/claim") / claim->id);
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted volume claim {}", quote(claim->id)));
  return exit_success;
}

Command on_one(std::string_view operand, SessionAction handler, Command command) {
  command.operands = operand;
  command.min_operands = operand.starts_with('[') ? 0 : 1;
  command.max_operands = 1;
  return with_session(handler, std::move(command));
}

}  // namespace

std::vector<Command> volume_commands() {
  constexpr Flag id_flag{"id", "volume", "Update this volume, whatever id the file gives."};
  constexpr Flag policy_flag{.name = "policy-override", .refusal = "Berth has no Sentinel policies"};
  return {
      on_one("<file>", create,
             {.name = "volume create",
              .summary = "Make a volume on a node",
              .description =
                  "Has a plugin make the volume that the file, or \"-\" for standard input, specifies, "
                  "and waits until it is ready. A file with an id updates that volume.",
              .flags = {{"detach", "", "Print only the line with the volume's ID."},
                        id_flag,
                        verbose_flag,
                        policy_flag},
              .examples = {"berth volume create volume.hcl"}}),
      on_one("<file>", register_volume,
             {.name = "volume register",
              .summary = "Offer an existing path as a volume",
              .description =
                  "Makes the file's host_path, on the node with its node_id, available to jobs. A file "
                  "with an id updates that volume.",
              .flags = {id_flag, policy_flag},
              .examples = {"berth volume register volume.hcl"}}),
      on_one("[volume]", status,
             {.name = "volume status",
              .summary = "List volumes, or show one",
              .description =
                  "Lists dynamic host volumes or, given an ID, shows one with the allocations that use "
                  "it. Static ones show in \"node status\".",
              .flags = {type_flag,
                        {"node", "node", "List only this node's."},
                        {"node-pool", "pool", "List only those in this node pool."},
                        {"short", "", "Leave out capabilities and allocations."},
                        verbose_flag,
                        json_flag,
                        template_flag,
                        {.name = "plugin_id", .value = "plugin", .refusal = no_csi}},
              .examples = {"berth volume status", "berth volume status 070dc8ca"}}),
      on_one("<volume>", delete_volume,
             {.name = "volume delete",
              .summary = "Delete a volume",
              .description =
                  "Has the plugin delete a volume that no allocation uses, with its data. The data of a "
                  "registered volume stays.",
              .flags = {type_flag,
                        {"force", "", "Forget the volume even if its node is down or its plugin fails."},
                        {.name = "secret", .value = "key=value", .refusal = no_csi}},
              .examples = {"berth volume delete -type host 070dc8ca"}}),
      on_one(
          "[file]", init,
          {.name = "volume init",
           .summary = "Write an example volume specification",
           .description = "Writes it to volume.hcl unless another name is given. An existing file is never "
                          "replaced.",
           .flags = {type_flag, {"json", "", "Write JSON, to volume.json."}},
           .examples = {"berth volume init -type host"}}),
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

}  // namespace berth::cli
