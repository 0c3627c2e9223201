#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/commands.hpp"
#include "cli/confirm.hpp"
#include "cli/local_files.hpp"
#include "cli/session.hpp"
#include "model/drain_request.hpp"
#include "snapshot/archive.hpp"
#include "snapshot/draft_file.hpp"

// `operator snapshot`. Snapshots of CSI volumes are in volume_snapshot.cpp.
namespace berth::cli {
namespace {

constexpr std::string_view backup_path = "/v1/operator/snapshot";

struct RecordTally {
  std::string name;
  int64_t count = 0;
  int64_t sum = 0;
};
BOOST_DESCRIBE_STRUCT(RecordTally, (), (name, count, sum))

struct BackupMeta {
  uint64_t index = 0;
  int64_t size = 0;
  snapshot::Origin berth;
};
BOOST_DESCRIBE_STRUCT(BackupMeta, (), (index, size, berth))

struct BackupSummary {
  BackupMeta meta;
  std::vector<RecordTally> stats;
};
BOOST_DESCRIBE_STRUCT(BackupSummary, (), (meta, stats))

Result<BackupSummary> summarise_backup(const std::string& path) {
  constexpr size_t max_file_bytes = size_t{2} << 30;  // zlib counts its input in 32 bits.
  const Result<std::string> file = read_local_file(path, max_file_bytes);
  if (!file) return file.error();
  const Result<snapshot::Archive> archive = snapshot::Archive::open(*file);
  if (!archive) return archive.error();

  std::map<std::string_view, RecordTally> by_table;
  const Status read = archive->read([&](const StoredWrite& record) {
    RecordTally& tally = by_table[record.table];
    tally.name = record.table;
    ++tally.count;
    tally.sum += std::ssize(record.value.value_or(""));
    return Status();
  });
  if (!read) return read.error();
  BackupSummary summary{{archive->index(), static_cast<int64_t>(archive->size()), archive->origin()}};
  for (const auto& [table, tally] : by_table) {
    summary.stats.push_back(tally);
  }
  std::ranges::sort(summary.stats, {}, [](const RecordTally& one) { return std::pair(-one.sum, one.name); });
  return summary;
}

Result<int> save_backup(Session& session) {
  const std::string path = session.arguments().positional().empty()
                               ? fmt::format("berth-state-{}.snap", unix_seconds(session.view().now))
                               : session.operand(0);
  if (path.empty()) return invalid("the file's name is empty");
  if (std::error_code ignored; std::filesystem::exists(path, ignored))
    return invalid("{} exists already; move it away or choose another name", quote(path));
  snapshot::DraftFile file(path);
  Status written = file.open();
  if (!written) return written.error();
  size_t size = 0;
  const Target target = Target(backup_path).with_flag("stale", session.arguments().on("stale"));
  const Status fetched = session.new_connection(long_patience).stream(target, [&](std::string_view piece) {
    size += piece.size();
    written = file.write(piece);
    return written.ok();
  });
  if (!written) return written.error();
  if (!fetched) return fetched.error();
  if (const auto summary = summarise_backup(file.draft_path()); !summary) return summary.error();
  if (const Status committed = file.commit(); !committed) return committed.error();

  session.output().say("State file written to " + path);
  session.output().say("It holds the cluster's root keys, tokens and variables. Keep it secret.");
  if (const Status fits = snapshot::check_restorable({.file = size}, true); !fits) {
    session.output().warn(fmt::format("It has {}, and {}. `berth system gc` may make the next one smaller.",
                                      format_bytes(static_cast<int64_t>(size)), fits.error().message));
  }
  return exit_success;
}

Result<int> inspect_backup(const Arguments& arguments, Console& console) {
  const Result<BackupSummary> summary = summarise_backup(arguments.positional().front());
  if (!summary) return summary.error();
  Output output(console, arguments);
  if (arguments.on("json")) {
    output.json(to_json(*summary));
    return exit_success;
  }
  const auto& [index, size, origin] = summary->meta;
  std::vector<Row> rows = {{"Type", "Count", "Size"}};
  for (const RecordTally& tally : summary->stats) {
    rows.push_back({tally.name, std::to_string(tally.count), format_bytes(tally.sum)});
  }
  output.show({{.body = key_values({{"Created", format_time(origin.created)},
                                    {"Cluster", origin.cluster_id},
                                    {"Size", format_bytes(size)},
                                    {"Index", std::to_string(index)},
                                    {"Version", std::to_string(origin.format)},
                                    {"Release", origin.release}})},
               {.body = table(rows)}});
  return exit_success;
}

Result<int> restore_backup(Session& session) {
  Result<std::string> file = read_local_file(session.operand(0), snapshot::max_restore_bytes);
  if (!file) return file.error();
  const auto reply = session.new_connection(long_patience).put(Target(backup_path), *std::move(file));
  if (!reply) return reply.error();
  session.output().say("Snapshot Restored");
  session.output().say(
      "CSI volumes stay where they are until the nodes have reported; see `berth volume status`.");
  return exit_success;
}

Result<int> settle_backup(Session& session) {
  if (!session.arguments().on("yes") && session.console().terminal(Stream::out)) {
    session.output().say(
        "If a node that has not reported uses a volume, that may get two writers and be ruined.");
    const Result<bool> confirmed = confirm(session, "Has every node that uses a volume reported?");
    if (!confirmed) return confirmed.error();
    if (!*confirmed) return invalid("the volumes go on waiting");
  }
  const auto reply = decode<FenceReply>(session.api().put(Target(backup_path) / "settle", ""));
  if (!reply) return reply.error();
  session.output().say(reply->message);
  return exit_success;
}

}  // namespace

std::vector<Command> backup_commands() {
  return {
      with_session(
          save_backup,
          {.name = "operator snapshot save",
           .operands = "[file]",
           .max_operands = 1,
           .summary = "Save the cluster's state to a file",
           .description =
               "Writes all that the servers know into one file. That includes the root keys, tokens "
               "and variables, unencrypted, so only its owner may read it. The data on volumes is "
               "not included.",
           .flags = {{"stale", "", "Take the state of the server that is asked, even if there is no leader."},
                     {.name = "redact", .refusal = "Berth cannot leave the secrets out of a snapshot"}},
           .examples = {"berth operator snapshot save backup.snap"}}),
      {.name = "operator snapshot inspect",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Check a snapshot and show what it holds",
       .description = "Verifies the file's checksums and counts its records. It needs no agent.",
       .flags = {{"json", "", "Print the same as JSON."}},
       .examples = {"berth operator snapshot inspect backup.snap"},
       .action = inspect_backup},
      with_session(restore_backup,
                   {.name = "operator snapshot restore",
                    .operands = "<file>",
                    .min_operands = 1,
                    .max_operands = 1,
                    .summary = "Replace the cluster's state with a snapshot",
                    .description = "Replaces all that the servers know, ACL tokens too. Allocations that the "
                                   "snapshot does not have are stopped. Send it to a server.",
                    .examples = {"berth operator snapshot restore backup.snap"}}),
      with_session(
          settle_backup,
          {.name = "operator snapshot settle",
           .summary = "Stop waiting for nodes after a restore",
           .description = "After a restore, CSI volumes wait until the nodes have said which they hold. "
                          "This is your word that no node that has yet to report uses one, other than "
                          "as the snapshot shows.",
           .flags = {{"yes", "", "At a terminal, do not ask."}},
           .examples = {"berth operator snapshot settle"}}),
  };
}

}  // namespace berth::cli
