#include "sqlite/connection.hpp"

#include <cerrno>

#include <sqlite3.h>

#include "runtime/descriptor.hpp"

namespace berth::sqlite {
namespace {

// SQLite records errno for some failures only, and a failed commit is not among them.
int system_cause(sqlite3* handle) {
  const int latest = errno;
  return latest != 0 ? latest : sqlite3_system_errno(handle);
}

// Call at once, with errno cleared before the call that failed.
Error last_error(sqlite3* handle) {
  const int cause = system_cause(handle);
  const std::string message = sqlite3_errmsg(handle);
  switch (sqlite3_extended_errcode(handle) & 0xff) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return {damage_kind, "the file is damaged: " + message};
    case SQLITE_FULL:
      return {ErrorKind::unavailable, "the disk is full (no space left on device)"};
    case SQLITE_BUSY:
      return {ErrorKind::conflict, "another program has the file open"};
    case SQLITE_TOOBIG:
      return {ErrorKind::too_large, "a record is too large to store"};
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      return {ErrorKind::unavailable,
              cause == 0 ? message : fmt::format("{}: {}", message, errno_text(cause))};
    default:
      return {ErrorKind::internal, message};
  }
}

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Status Statement::bind_blob(int parameter, std::string_view bytes) {
  // A null pointer would bind NULL.
  const char* data = bytes.empty() ? "" : bytes.data();
  const int code = sqlite3_bind_blob64(statement_.get(), parameter, data, bytes.size(), SQLITE_STATIC);
  if (code != SQLITE_OK) return failure("cannot store {} bytes: {}", bytes.size(), sqlite3_errstr(code));
  return {};
}

void Statement::bind_integer(int parameter, int64_t value) {
  sqlite3_bind_int64(statement_.get(), parameter, value);
}

Result<bool> Statement::step() {
  errno = 0;
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) return last_error(sqlite3_db_handle(statement_.get()));
  return code == SQLITE_ROW;
}

void Statement::reset() {
  sqlite3_reset(statement_.get());
  sqlite3_clear_bindings(statement_.get());
}

Status Statement::run() {
  return for_each_row([] { return Status(); });
}

Status Statement::for_each_row(const std::function<Status()>& visit) {
  Status status;
  while (status) {
    const Result<bool> has_row = step();
    if (has_row && !*has_row) break;
    status = has_row ? visit() : has_row.error();
  }
  reset();
  return status;
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

void Connection::Close::operator()(sqlite3* handle) const {
  sqlite3_close_v2(handle);
}

Result<Connection> Connection::open(const std::string& path) {
  // Debian's build takes a name that starts with "file:" for a URI.
  const std::string name = path.starts_with('/') ? path : "./" + path;
  sqlite3* handle = nullptr;
  errno = 0;
  const int code =
      sqlite3_open_v2(name.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(handle);
  if (code != SQLITE_OK) return last_error(handle);
  if (sqlite3_db_readonly(handle, "main") == 1) return failure("the file is read-only to this user");
  return connection;
}

Status Connection::execute(const std::string& sql) {
  errno = 0;
  if (sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return last_error(get());
  return {};
}

Result<Statement> Connection::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  errno = 0;
  if (sqlite3_prepare_v2(get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) return last_error(get());
  return Statement(statement);
}

Result<std::string> Connection::query(const std::string& sql) {
  Result<Statement> statement = prepare(sql);
  if (!statement) return statement.error();
  const Result<bool> has_row = statement->step();
  if (!has_row) return has_row.error();
  return *has_row ? std::string(statement->bytes(0)) : std::string();
}

}  // namespace berth::sqlite
