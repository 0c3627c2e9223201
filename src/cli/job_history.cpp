#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diff_view.hpp"
#include "cli/job_choice.hpp"

namespace berth::cli {
namespace {

// What the history shows of a version.
struct Version {
  uint64_t version = 0;
  bool stable = false;
  Timestamp submit_time;
  std::optional<JobVersionTag> version_tag;
};
BOOST_DESCRIBE_STRUCT(Version, (), (version, stable, submit_time, version_tag))

struct History {
  std::vector<RawJson> versions;  // The newest first.
  std::vector<JobDiff> diffs;     // In the same order. The oldest has no predecessor to differ from.
};
BOOST_DESCRIBE_STRUCT(History, (), (versions, diffs))

Status check_history_flags(const Arguments& arguments) {
  const bool compares = arguments.on("p") || arguments.given("diff-tag") || arguments.given("diff-version");
  if (arguments.given("diff-tag") && arguments.given("diff-version"))
    return invalid("-diff-tag and -diff-version cannot be used together");
  if (arguments.on("json") && (compares || arguments.on("full")))
    return invalid("-json cannot be used with -p, -full, -diff-tag or -diff-version");
  if (const auto number = arguments.integer("diff-version"); !number) return number.error();
  return {};
}

Result<History> fetch_history(const Arguments& arguments, const ChosenJob& chosen) {
  const std::string tag = arguments.text("diff-tag");
  const std::string number = arguments.text("diff-version");
  return decode<History>(chosen.api.get((chosen.path / "versions")
                                            .with_flag("diffs", arguments.on("p") || !(tag + number).empty())
                                            .with("diff_tag", tag)
                                            .with("diff_version", number)));
}

void show_version(Session& session, const Version& version, const RawJson& json, const JobDiff* diff) {
  Pairs facts = {{"Version", std::to_string(version.version)},
                 {"Stable", true_or_false(version.stable)},
                 {"Submit Date", format_time(version.submit_time)}};
  if (const std::optional<JobVersionTag>& tag = version.version_tag) {
    facts.emplace_back("Tag Name", tag->name);
    if (!tag->description.empty()) facts.emplace_back("Tag Description", tag->description);
  }
  Output& output = session.output();
  output.say(key_values(facts));
  if (diff != nullptr && diff->type != DiffType::none) {
    output.say("Diff        =");
    show_diff(output, *diff, false);
  }
  if (session.arguments().on("full")) {
    output.say("Full        = JSON Job:");
    output.json(json.text);
  }
}

Result<int> history(Session& session) {
  const Arguments& arguments = session.arguments();
  if (Status valid = check_history_flags(arguments); !valid) return valid.error();
  const auto only = arguments.integer("version");
  if (!only) return only.error();
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Result<History> found = fetch_history(arguments, *chosen);
  if (!found) return found.error();

  std::vector<std::string_view> shown;
  for (size_t at = 0; at < found->versions.size(); ++at) {
    const RawJson& json = found->versions[at];
    const Result<Version> version = decode<Version>(json.text);
    if (!version) return version.error();
    if (*only && version->version != static_cast<uint64_t>(**only)) continue;
    shown.emplace_back(json.text);
    if (arguments.on("json")) continue;
    if (shown.size() > 1) session.output().say("");
    show_version(session, *version, json, at < found->diffs.size() ? &found->diffs[at] : nullptr);
  }
  if (shown.empty())
    return not_found("job {} has no version {}", quote(chosen->id), arguments.text("version"));
  if (arguments.on("json"))
    session.output().json(*only ? std::string(shown.front()) : "[" + join(shown, ",") + "]");
  return exit_success;
}

// A number, or else a tag.
Result<uint64_t> version_named(const ChosenJob& chosen, const std::string& name) {
  if (const std::optional<int64_t> number = parse_integer(name); number && *number >= 0) return *number;
  const auto found = decode<History>(chosen.api.get(chosen.path / "versions"));
  if (!found) return found.error();
  for (const RawJson& json : found->versions) {
    const Result<Version> version = decode<Version>(json.text);
    if (!version) return version.error();
    if (version->version_tag && version->version_tag->name == name) return version->version;
  }
  return not_found("no version of job {} has the tag {}", quote(chosen.id), quote(name));
}

Result<int> revert(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Result<uint64_t> number = version_named(*chosen, session.operand(1));
  if (!number) return number.error();
  const std::string body = fmt::format(R"({{"JobID":{},"JobVersion":{}}})", to_json(chosen->id), *number);
  return follow_job_write(session, *chosen, chosen->api.put(chosen->path / "revert", body));
}

Result<Target> tag_path(const Arguments& arguments, const ChosenJob& chosen) {
  if (arguments.text("name").empty()) return invalid("name the tag, with -name");
  return chosen.path / "versions" / arguments.text("name") / "tag";
}

Result<int> apply_tag(Session& session) {
  const Arguments& arguments = session.arguments();
  const auto given = arguments.integer("version");
  if (!given) return given.error();
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Result<Target> path = tag_path(arguments, *chosen);
  if (!path) return path.error();
  const uint64_t number = *given ? static_cast<uint64_t>(**given) : chosen->job.version.value_or(0);
  const std::string body =
      fmt::format(R"({{"Version":{},"Description":{}}})", number, to_json(arguments.text("description")));
  if (const Result<Reply> reply = chosen->api.put(*path, body); !reply) return reply.error();
  session.output().say(
      fmt::format("Job version {} tagged with name {}", number, quote(arguments.text("name"))));
  return exit_success;
}

Result<int> unset_tag(Session& session) {
  const Result<ChosenJob> chosen = choose_job(session);
  if (!chosen) return chosen.error();
  const Result<Target> path = tag_path(session.arguments(), *chosen);
  if (!path) return path.error();
  if (const Result<Reply> reply = chosen->api.remove(*path); !reply) return reply.error();
  session.output().say(
      fmt::format("Tag {} removed from job {}", quote(session.arguments().text("name")), quote(chosen->id)));
  return exit_success;
}

Command history_command() {
  return on_job(
      history,
      {.name = "job history",
       .summary = "List a job's versions",
       .description = "Lists the versions that are kept, the newest first: the latest few, the latest stable "
                      "one, and all that have a tag.",
       .flags = {{"p", "", "Show how each version differs from the one before."},
                 {"diff-version", "number", "Show how each differs from this version."},
                 {"diff-tag", "name", "Show how each differs from the version with this tag."},
                 {"version", "number", "Show only this version."},
                 {"full", "", "Print each version whole, as JSON."},
                 json_flag,
                 template_flag},
       .examples = {"berth job history -p web", "berth job history -version=5 -diff-tag=golden web"}});
}

Command revert_command() {
  return on_job(revert,
                {.name = "job revert",
                 .operands = "<job> <version|tag>",
                 .min_operands = 2,
                 .max_operands = 2,
                 .summary = "Go back to an earlier version of a job",
                 .description = "Submits the earlier version again, as a new one, and follows its rollout.",
                 .flags = {detach_flag, verbose_flag},
                 .examples = {"berth job revert web 3", "berth job revert web golden"}});
}

}  // namespace

std::vector<Command> job_history_commands() {
  return {
      history_command(),
      revert_command(),
      on_job(apply_tag, {.name = "job tag apply",
                         .summary = "Name a version of a job, and keep it",
                         .description = "A tagged version stays in the history however old it grows, and its "
                                        "job is not garbage collected.",
                         .flags = {{"name", "name", "The tag, which no other version of the job may have."},
                                   {"description", "text", "Shown beside the tag in the history."},
                                   {"version", "number", "The version to tag. Default: the latest."}},
                         .examples = {"berth job tag apply -name=golden web"}}),
      on_job(unset_tag, {.name = "job tag unset",
                         .summary = "Remove a version's tag",
                         .description = "The version is dropped at once if it is too old for the history.",
                         .flags = {{"name", "name", "The tag to remove."}},
                         .examples = {"berth job tag unset -name=golden web"}}),
  };
}

}  // namespace berth::cli
