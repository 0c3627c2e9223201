#include <algorithm>
#include <array>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/core.h>

#include "sqlite/rows.hpp"

namespace berth::sqlite {
namespace {

using RowId = int64_t;

// A sweep begins once so many rows are stale, and a quarter as many as there are keys.
constexpr size_t least_sweep = 1000;
constexpr size_t keys_per_stale_row = 4;
// Each commit sweeps a few, and more for each row that it makes stale. So a sweep ends, and slows none much.
constexpr size_t swept_per_commit = 20;
constexpr size_t swept_per_stale_row = 2;

// The row that counts for each key. It is kept in parts, since growing all at once would hold up a commit.
class LatestRows {
 public:
  // Returns the row that the key had. Nothing stands for no row.
  std::optional<RowId> exchange(const std::string& key, std::optional<RowId> row) {
    Part& part = parts_.at(std::hash<std::string>()(key) % parts_.size());
    const auto known = part.find(key);
    if (known == part.end()) {
      if (row) part.emplace(key, *row);
      return std::nullopt;
    }
    const RowId earlier = std::exchange(known->second, row.value_or(0));
    if (!row) part.erase(known);
    return earlier;
  }

  size_t size() const {
    size_t keys = 0;
    for (const Part& part : parts_) {
      keys += part.size();
    }
    return keys;
  }

 private:
  using Part = boost::unordered_flat_map<std::string, RowId, std::hash<std::string>>;
  std::array<Part, 61> parts_;
};

struct Batch {
  std::vector<std::pair<std::string, std::string>> rows;
  bool is_last = false;
};

// `select` gives the ID, the key and the value. `stale` is in order.
Result<Batch> read_batch(Statement& select, const std::vector<RowId>& stale) {
  constexpr size_t batch_bytes = size_t{256} << 10;
  Batch batch;
  for (size_t bytes = 0; bytes < batch_bytes;) {
    const Result<bool> has_row = select.step();
    if (!has_row) return has_row.error();
    batch.is_last = !*has_row;
    if (batch.is_last) break;
    if (std::ranges::binary_search(stale, select.integer(0))) continue;
    const auto& [key, value] = batch.rows.emplace_back(select.bytes(1), select.bytes(2));
    bytes += key.size() + value.size();
  }
  return batch;
}

// The next batch is read on another thread, if there is one to be had, while this one is visited.
Status visit_latest(Statement& select, const std::vector<RowId>& stale, const Storage::Visitor& visit) {
  Result<Batch> batch = read_batch(select, stale);
  while (batch) {
    std::future<Result<Batch>> next;
    if (!batch->is_last) next = std::async(read_batch, std::ref(select), std::cref(stale));
    for (const auto& [key, value] : batch->rows) {
      if (Status visited = visit(key, value); !visited) return visited;
    }
    if (batch->is_last) return {};
    batch = next.get();
  }
  return batch.error();
}

class AppendedRows final : public Rows {
 public:
  AppendedRows(Statement select, Statement insert, Statement erase)
      : select_(std::move(select)), insert_(std::move(insert)), erase_(std::move(erase)) {}

  // Once, before all else.
  Status survey() {
    return select_.for_each_row([this] {
      last_row_ = select_.integer(0);
      const auto row = select_.is_null(2) ? std::nullopt : std::optional(last_row_);
      if (const auto earlier = latest_.exchange(std::string(select_.bytes(1)), row))
        stale_.push_back(*earlier);
      if (!row) stale_.push_back(last_row_);
      return Status();
    });
  }

  Status read(const Storage::Visitor& visit) override {
    gather_stale();
    Status status = visit_latest(select_, sweep_, visit);
    select_.reset();
    return status;
  }

  Status put(const std::string& key, std::string_view value) override {
    if (Status appended = append(key, value); !appended) return appended;
    const std::optional<RowId> earlier = latest_.exchange(key, last_row_);
    undo_.emplace_back(key, earlier);
    if (earlier) stale_.push_back(*earlier);
    return {};
  }

  // Its row goes at once, so that a removal makes room on a full disk. Older ones may have yet to be swept.
  Status erase(const std::string& key) override {
    const std::optional<RowId> row = latest_.exchange(key, std::nullopt);
    if (!row) return {};
    undo_.emplace_back(key, row);
    if (Status deleted = delete_row(*row); !deleted) return deleted;
    if (Status appended = append(key, std::nullopt); !appended) return appended;
    stale_.push_back(last_row_);
    return {};
  }

  Status sweep_some() override {
    const size_t share = swept_per_commit + ((stale_.size() - committed_.stale) * swept_per_stale_row);
    return sweep_to(std::min(swept_ + share, sweep_.size()));
  }

  // In a transaction that has no writes.
  Status sweep_all() override {
    gather_stale();
    return sweep_to(sweep_.size());
  }

  void note_commit() override {
    undo_ = {};
    committed_ = {swept_, stale_.size()};
    const size_t enough = std::max(least_sweep, latest_.size() / keys_per_stale_row);
    if (swept_ == sweep_.size() && stale_.size() >= enough) gather_stale();
  }

  void note_rollback() override {
    for (; !undo_.empty(); undo_.pop_back()) {
      latest_.exchange(undo_.back().first, undo_.back().second);
    }
    swept_ = committed_.swept;
    stale_.resize(committed_.stale);
  }

  // Between transactions: begins a sweep of all that is stale.
  void gather_stale() {
    sweep_.erase(sweep_.begin(), sweep_.begin() + static_cast<ptrdiff_t>(std::exchange(swept_, 0)));
    sweep_.insert(sweep_.end(), stale_.begin(), stale_.end());
    std::ranges::sort(sweep_);
    stale_.clear();
    committed_ = {};
  }

 private:
  Status append(const std::string& key, std::optional<std::string_view> value) {
    insert_.bind_integer(1, ++last_row_);
    Status status = insert_.bind_blob(2, key);
    if (status && value) status = insert_.bind_blob(3, *value);
    return status ? insert_.run() : status;
  }

  Status delete_row(RowId row) {
    erase_.bind_integer(1, row);
    return erase_.run();
  }

  // In order, so the row that says a key is gone outlasts all the values that it hides.
  Status sweep_to(size_t end) {
    for (; swept_ < end; ++swept_) {
      if (Status deleted = delete_row(sweep_[swept_]); !deleted) return deleted;
    }
    return {};
  }

  struct Progress {
    size_t swept = 0;
    size_t stale = 0;
  };

  Statement select_;
  Statement insert_;
  Statement erase_;
  RowId last_row_ = 0;
  LatestRows latest_;
  std::vector<RowId> sweep_;  // What was stale when the present sweep began, in order.
  size_t swept_ = 0;
  std::vector<RowId> stale_;  // What has become so since.
  Progress committed_;
  std::vector<std::pair<std::string, std::optional<RowId>>>
      undo_;  // The transaction's keys, and their rows before.
};

Status create_appended(Connection& connection, const std::string& sql_name) {
  return connection.execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (id INTEGER PRIMARY KEY, key BLOB NOT NULL, value BLOB)", sql_name));
}

}  // namespace

Status convert_to_appended(Connection& connection, const std::string& indexed, const std::string& appended) {
  if (Status created = create_appended(connection, appended); !created) return created;
  return connection.execute(fmt::format(
      "INSERT INTO {1} (key, value) SELECT key, value FROM {0}; DROP TABLE {0}", indexed, appended));
}

Result<std::unique_ptr<Rows>> appended_rows(Connection& connection, const std::string& sql_name) {
  const Status created = create_appended(connection, sql_name);
  if (!created) return created.error();
  Result<Statement> select =
      connection.prepare(fmt::format("SELECT id, key, value FROM {} ORDER BY id", sql_name));
  if (!select) return select.error();
  Result<Statement> insert =
      connection.prepare(fmt::format("INSERT OR FAIL INTO {} VALUES (?1, ?2, ?3)", sql_name));
  if (!insert) return insert.error();
  Result<Statement> erase = connection.prepare(fmt::format("DELETE FROM {} WHERE id = ?1", sql_name));
  if (!erase) return erase.error();
  auto rows = std::make_unique<AppendedRows>(*std::move(select), *std::move(insert), *std::move(erase));
  if (const Status surveyed = rows->survey(); !surveyed) return surveyed.error();
  rows->gather_stale();
  return rows;
}

}  // namespace berth::sqlite
