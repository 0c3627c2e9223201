#include "sqlite/tables.hpp"

#include <cstdlib>
#include <exception>
#include <utility>

#include <sqlite3.h>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::sqlite {
namespace {

constexpr int checkpoint_after_pages = 1000;

std::string sql_name(std::string_view table) {
  return "\"t_" + replace_all(table, "\"", "\"\"") + '"';
}

Result<bool> table_exists(Connection& connection, std::string_view table) {
  const Result<std::string> found = connection.query(
      fmt::format("SELECT name FROM sqlite_schema WHERE name = 't_{}'", replace_all(table, "'", "''")));
  if (!found) return found.error();
  return !found->empty();
}

// After these, the log does not hold the commit's last frame whole, so recovery will ignore it.
bool stopped_while_writing(int code) {
  return code == SQLITE_FULL || code == SQLITE_IOERR_WRITE;
}

bool empty_log_durably(sqlite3* handle) {
  if (sqlite3_wal_checkpoint_v2(handle, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) != SQLITE_OK) {
    return false;
  }
  sqlite3_file* log = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  if (log == nullptr || log->pMethods == nullptr) return false;
  return log->pMethods->xTruncate(log, 0) == SQLITE_OK &&
         log->pMethods->xSync(log, SQLITE_SYNC_FULL) == SQLITE_OK;
}

}  // namespace

Tables::Tables(Connection connection, std::string path)
    : connection_(std::move(connection)), path_(std::move(path)) {
  const auto note_length = [](void* self, sqlite3*, const char*, int pages) {
    static_cast<Tables*>(self)->log_pages_ = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.get(), note_length, this);
}

Status Tables::load(std::string_view table, const Storage::Visitor& visit) {
  const std::string context = "cannot read " + path_;
  const Result<bool> exists = table_exists(connection_, table);
  if (!exists) return exists.error().within(context);
  if (!*exists) return {};

  Result<Statement> rows = connection_.prepare("SELECT key, value FROM " + sql_name(table));
  if (!rows) return rows.error().within(context);
  while (true) {
    const Result<bool> has_row = rows->step();
    if (!has_row) return has_row.error().within(context);
    if (!*has_row) return {};
    if (Status visited = visit(rows->bytes(0), rows->bytes(1)); !visited) return visited;
  }
}

Status Tables::commit(const std::vector<StorageWrite>& writes) {
  Status status = apply_all(writes);
  bool in_doubt = false;
  if (status) {
    status = connection_.execute("COMMIT");
    if (status) return status;
    in_doubt = !stopped_while_writing(sqlite3_extended_errcode(connection_.get()));
  }

  roll_back();
  Error error = status.error().within("cannot write " + path_);
  if (in_doubt) disown_failed_commit(error);
  // A log that has been copied out is written again from its start, which needs no new space.
  log_pages_ = checkpoint_after_pages;
  // Whatever the cause, it is not the fault of the request that is told of it.
  if (error.kind == damage_kind) error.kind = ErrorKind::internal;
  return error;
}

Status Tables::scrub() {
  const Status rewritten = connection_.execute("VACUUM");
  // Also after a failure, which may have left the log as large as the disk allows.
  const bool emptied = empty_log_durably(connection_.get());
  if (!rewritten) return failure("cannot rewrite {}: {}", path_, rewritten.error().message);
  if (!emptied) return failure("cannot empty the log of {}", path_);
  return {};
}

void Tables::tidy() {
  if (log_pages_ < checkpoint_after_pages) return;
  // If this fails, the log stays whole and the next commit leads here again.
  sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
  log_pages_ = 0;
}

Result<Tables::Writer*> Tables::writer_for(const std::string& table) {
  if (const auto known = writers_.find(table); known != writers_.end()) return &known->second;

  const std::string name = sql_name(table);
  const Status created = connection_.execute(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)", name));
  if (!created) return created.error();
  // OR FAIL spares each statement a journal of its own; any failure ends the whole transaction anyway.
  Result<Statement> put = connection_.prepare(
      fmt::format("INSERT OR FAIL INTO {} VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2", name));
  if (!put) return put.error();
  Result<Statement> erase = connection_.prepare(fmt::format("DELETE FROM {} WHERE key = ?1", name));
  if (!erase) return erase.error();
  return &writers_.emplace(table, Writer{std::move(*put), std::move(*erase)}).first->second;
}

Status Tables::apply(const StorageWrite& write) {
  const Result<Writer*> writer = writer_for(write.table);
  if (!writer) return writer.error();

  const std::string value = write.value ? write.value() : "";
  Statement& statement = write.value ? (*writer)->put : (*writer)->erase;
  Status status = statement.bind_blob(1, write.key);
  if (status && write.value) status = statement.bind_blob(2, value);
  if (status) {
    if (const Result<bool> stepped = statement.step(); !stepped) status = stepped.error();
  }
  statement.reset();
  return status;
}

Status Tables::apply_all(const std::vector<StorageWrite>& writes) {
  try {
    Status status = connection_.execute("BEGIN IMMEDIATE");
    for (auto write = writes.begin(); status && write != writes.end(); ++write) {
      status = apply(*write);
    }
    return status;
  } catch (const std::exception& problem) {
    return failure("cannot encode a record: {}", problem.what());
  }
}

void Tables::roll_back() {
  // Tables that the transaction created go with it.
  writers_.clear();
  if (sqlite3_get_autocommit(connection_.get()) != 0) return;
  if (const Status undone = connection_.execute("ROLLBACK"); !undone) {
    log::error("cannot roll back a write to {}: {}", path_, undone.error().message);
  }
}

// After a failed sync the commit is whole in the log. This process ignores it, but recovery after a
// crash would apply it, though its caller was told that it failed. So the log must go first.
void Tables::disown_failed_commit(const Error& cause) {
  if (empty_log_durably(connection_.get())) return;
  log::error(
      "{}; there is no telling whether that write will last, so the agent stops. "
      "Check the disk, then start the agent again",
      cause.message);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace berth::sqlite
