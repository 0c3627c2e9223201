#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "model/root_key.hpp"

namespace berth::cli {
namespace {

std::string root_key_table(std::span<const RootKey> keys, const View& view) {
  std::vector<Row> rows = {{"Key", "State", "Create Time", "Publish Time"}};
  for (const RootKey& key : keys) {
    rows.push_back({view.id(key.key_id), to_string(key.state), format_time(key.create_time),
                    key.publish_time == Timestamp{} ? "" : format_time(key.publish_time)});
  }
  return table(rows);
}

Result<int> list_root_keys(Session& session) {
  const auto keys = session.api().fetch<std::vector<RootKey>>(Target("/v1/operator/keyring/keys"));
  if (!keys) return keys.error();
  session.arguments().on("json") ? session.output().json(keys->json)
                                 : session.output().say(root_key_table(keys->value, session.view()));
  return exit_success;
}

Result<int> rotate_root_key(Session& session) {
  const Arguments& arguments = session.arguments();
  if (arguments.on("now") == arguments.given("prepublish")) {
    return invalid(
        "give either -now, as after a leak, or -prepublish with the time that verifiers need to fetch the "
        "new key");
  }
  Target target = Target("/v1/operator/keyring/rotate").with_flag("full", arguments.on("full"));
  if (arguments.given("prepublish")) {
    const Result<Duration> lead = parse_duration(arguments.text("prepublish"));
    if (!lead) return lead.error().within("-prepublish");
    if (*lead <= 0s) return invalid("-prepublish must be more than zero");
    target = target.with(
        "publish_time", std::to_string(saturating_add(session.view().now, *lead).time_since_epoch().count()));
  }
  const auto reply = decode<RotationReply>(session.api().put(target, ""));
  if (!reply) return reply.error();
  if (!reply->key) return failure("the agent's answer names no key");
  session.output().say(root_key_table({reply->key.get(), 1}, session.view()));
  return exit_success;
}

Result<int> remove_root_key(Session& session) {
  const std::string key_id = session.operand(0);
  if (key_id.empty()) return invalid("the key's ID is empty");
  const Target key = Target("/v1/operator/keyring/key") / key_id;
  const auto reply = session.api().remove(key.with_flag("force", session.arguments().on("force")));
  if (!reply) return reply.error();
  session.output().say("Removed encryption key " + key_id);
  return exit_success;
}

}  // namespace

std::vector<Command> keyring_commands() {
  return {
      with_session(
          list_root_keys,
          {.name = "operator root keyring list",
           .summary = "List the root keys",
           .description =
               "Lists the keys that encrypt variables and volumes' secrets, and sign workload identities.",
           .flags = {verbose_flag, json_flag},
           .examples = {"berth operator root keyring list -verbose"}}),
      with_session(
          rotate_root_key,
          {.name = "operator root keyring rotate",
           .summary = "Make a new root key",
           .description = "Makes a new key for all that is encrypted or signed from then on. Older keys stay "
                          "for as long as they are needed.",
           .flags = {{"now", "", "Use the new key at once."},
                     {"prepublish", "duration", "Publish the new key now, and use it after this long."},
                     {"full", "", "With -now: also encrypt everything anew, in the background."},
                     verbose_flag},
           .examples = {"berth operator root keyring rotate -prepublish 1h",
                        "berth operator root keyring rotate -now -full"}}),
      with_session(remove_root_key,
                   {.name = "operator root keyring remove",
                    .operands = "<key>",
                    .min_operands = 1,
                    .max_operands = 1,
                    .summary = "Remove a root key",
                    .description = "Removes a key that is neither active nor in use. It takes the whole ID, "
                                   "which \"list -verbose\" shows.",
                    .flags = {{"force", "",
                               "Remove it even if it is in use. What it encrypts moves to the active key, "
                               "and the identities that it signed become invalid."},
                              verbose_flag},
                    .examples = {"berth operator root keyring remove 5d1c7a02-3e6b-48f0-9a47-c20b8e91f6d3"}}),
  };
}

}  // namespace berth::cli
