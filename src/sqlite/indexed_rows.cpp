#include <utility>

#include <fmt/core.h>

#include "sqlite/rows.hpp"

namespace berth::sqlite {
namespace {

// The table is in order of arrival. Random keys then scatter only the small index entries, and loading reads
// the file from front to back.
class IndexedRows final : public Rows {
 public:
  IndexedRows(Statement select, Statement put, Statement erase)
      : select_(std::move(select)), put_(std::move(put)), erase_(std::move(erase)) {}

  Status read(const Storage::Visitor& visit) override {
    return select_.for_each_row([&] { return visit(select_.bytes(0), select_.bytes(1)); });
  }

  Status put(const std::string& key, std::string_view value) override {
    Status status = put_.bind_blob(1, key);
    if (status) status = put_.bind_blob(2, value);
    return status ? put_.run() : status;
  }

  Status erase(const std::string& key) override {
    const Status bound = erase_.bind_blob(1, key);
    return bound ? erase_.run() : bound;
  }

 private:
  Statement select_;
  Statement put_;
  Statement erase_;
};

}  // namespace

Result<std::unique_ptr<Rows>> indexed_rows(Connection& connection, const std::string& sql_name) {
  const Status created = connection.execute(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)", sql_name));
  if (!created) return created.error();
  Result<Statement> select = connection.prepare("SELECT key, value FROM " + sql_name);
  if (!select) return select.error();
  // OR FAIL spares each statement a journal of its own; any failure ends the whole transaction anyway.
  Result<Statement> put = connection.prepare(fmt::format(
      "INSERT OR FAIL INTO {} VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2", sql_name));
  if (!put) return put.error();
  Result<Statement> erase = connection.prepare(fmt::format("DELETE FROM {} WHERE key = ?1", sql_name));
  if (!erase) return erase.error();
  return std::make_unique<IndexedRows>(*std::move(select), *std::move(put), *std::move(erase));
}

}  // namespace berth::sqlite
