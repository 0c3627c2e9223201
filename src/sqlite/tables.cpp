#include "sqlite/tables.hpp"

#include <cstdlib>
#include <exception>
#include <utility>

#include <sqlite3.h>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::sqlite {
namespace {

constexpr int64_t checkpoint_after_bytes = 4'096'000;

// A table's name in SQL begins with one of these, which tells how its rows are kept.
constexpr std::string_view indexed_prefix = "t_";
constexpr std::string_view appended_prefix = "a_";

std::string in_quotes(const std::string& text, const std::string& mark) {
  return mark + replace_all(text, mark, mark + mark) + mark;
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

Tables::Tables(Connection connection, std::string path, std::set<std::string, std::less<>> large_tables)
    : connection_(std::move(connection)), path_(std::move(path)), large_tables_(std::move(large_tables)) {
  if (const Result<std::string> page_bytes = connection_.query("PRAGMA page_size"))
    checkpoint_after_pages_ = checkpoint_after_bytes / parse_integer(*page_bytes).value_or(1);
  const auto note_length = [](void* self, sqlite3*, const char*, int pages) {
    static_cast<Tables*>(self)->log_pages_ = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.get(), note_length, this);
}

Status Tables::load(std::string_view table, const Storage::Visitor& visit) {
  const std::string context = "cannot read " + path_;
  const Result<std::string> name = existing_name(table);
  if (!name) return name.error().within(context);
  if (name->empty()) return {};
  if (name->starts_with(indexed_prefix) && large_tables_.contains(table) && !open_tables_.contains(table))
    convert(std::string(table));
  const Result<Rows*> rows = rows_of(std::string(table));
  if (!rows) return rows.error().within(context);

  Status visited;
  const Status read = (*rows)->read(
      [&](std::string_view key, std::string_view value) { return visited = visit(key, value); });
  return read || !visited ? visited : read.error().within(context);
}

Status Tables::commit(const std::vector<StorageWrite>& writes) {
  return transact([&] { return apply_all(writes); });
}

Status Tables::transact(const std::function<Status()>& change) {
  Status status = connection_.execute("BEGIN IMMEDIATE");
  if (status) status = change();
  bool in_doubt = false;
  if (status) {
    status = connection_.execute("COMMIT");
    in_doubt = !status && !stopped_while_writing(sqlite3_extended_errcode(connection_.get()));
  }
  if (status) {
    new_tables_.clear();
    for (const auto& [name, rows] : open_tables_) {
      rows->note_commit();
    }
    return status;
  }

  roll_back();
  Error error = status.error().within("cannot write " + path_);
  if (in_doubt) disown_failed_commit(error);
  // A log that has been copied out is written again from its start, which needs no new space.
  log_pages_ = checkpoint_after_pages_;
  // Whatever the cause, it is not the fault of the request that is told of it.
  if (error.kind == damage_kind) error.kind = ErrorKind::internal;
  return error;
}

Status Tables::scrub() {
  Status swept = transact([this]() -> Status {
    for (const std::string& table : large_tables_) {
      const Result<Rows*> rows = rows_of(table);
      if (Status status = rows ? (*rows)->sweep_all() : rows.error(); !status) return status;
    }
    return {};
  });
  if (!swept) return swept;
  const Status rewritten = connection_.execute("VACUUM");
  // Also after a failure, which may have left the log as large as the disk allows.
  const bool emptied = empty_log_durably(connection_.get());
  if (!rewritten) return failure("cannot rewrite {}: {}", path_, rewritten.error().message);
  if (!emptied) return failure("cannot empty the log of {}", path_);
  return {};
}

void Tables::tidy() {
  if (log_pages_ < checkpoint_after_pages_) return;
  // If this fails, the log stays whole and the next commit leads here again.
  sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
  log_pages_ = 0;
}

// Empty if there is no such table.
Result<std::string> Tables::existing_name(std::string_view table) {
  const auto literal = [&](std::string_view prefix) {
    return in_quotes(std::string(prefix).append(table), "'");
  };
  return connection_.query(fmt::format("SELECT name FROM sqlite_schema WHERE name IN ({}, {})",
                                       literal(indexed_prefix), literal(appended_prefix)));
}

// It needs room for a copy. Without that, the table works as it is.
void Tables::convert(const std::string& table) {
  const auto name = [&](std::string_view prefix) { return in_quotes(std::string(prefix) + table, "\""); };
  const Status converted =
      transact([&] { return convert_to_appended(connection_, name(indexed_prefix), name(appended_prefix)); });
  if (!converted)
    log::warn("the stored {} keep their slower form until the next start: {}", table,
              converted.error().message);
  tidy();
}

Result<Rows*> Tables::rows_of(const std::string& table) {
  if (const auto open = open_tables_.find(table); open != open_tables_.end()) return open->second.get();

  Result<std::string> name = existing_name(table);
  if (!name) return name.error();
  if (name->empty()) {
    name = std::string(large_tables_.contains(table) ? appended_prefix : indexed_prefix) + table;
    new_tables_.push_back(table);
  }
  const auto open = name->starts_with(appended_prefix) ? appended_rows : indexed_rows;
  Result<std::unique_ptr<Rows>> rows = open(connection_, in_quotes(*name, "\""));
  if (!rows) return rows.error();
  return open_tables_.emplace(table, *std::move(rows)).first->second.get();
}

Status Tables::apply(const StorageWrite& write) {
  const Result<Rows*> rows = rows_of(write.table);
  if (!rows) return rows.error();
  return write.value ? (*rows)->put(write.key, write.value()) : (*rows)->erase(write.key);
}

Status Tables::apply_all(const std::vector<StorageWrite>& writes) {
  try {
    for (const StorageWrite& write : writes) {
      if (Status applied = apply(write); !applied) return applied;
    }
  } catch (const std::exception& problem) {
    return failure("cannot encode a record: {}", problem.what());
  }
  for (const auto& [name, rows] : open_tables_) {
    if (Status swept = rows->sweep_some(); !swept) return swept;
  }
  return {};
}

void Tables::roll_back() {
  for (const std::string& name : std::exchange(new_tables_, {})) {
    open_tables_.erase(name);
  }
  for (const auto& [name, rows] : open_tables_) {
    rows->note_rollback();
  }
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
