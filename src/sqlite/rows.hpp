#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/storage.hpp"
#include "sqlite/connection.hpp"

namespace berth::sqlite {

// The keys and values of one SQL table. All that changes them is called within a transaction.
class Rows {
 public:
  virtual ~Rows() = default;

  virtual Status read(const Storage::Visitor& visit) = 0;
  virtual Status put(const std::string& key, std::string_view value) = 0;
  virtual Status erase(const std::string& key) = 0;

  // These delete what has been replaced, if that was put off: a share that suits the transaction, or all.
  virtual Status sweep_some() { return {}; }
  virtual Status sweep_all() { return {}; }

  // One of them follows every transaction.
  virtual void note_commit() {}
  virtual void note_rollback() {}
};

// In both, the table is created if need be.

// One row for each key, which is changed in place and found through an index.
Result<std::unique_ptr<Rows>> indexed_rows(Connection& connection, const std::string& sql_name);

// For millions of random keys, where each change in place would rewrite a page of the table and one of its
// index. Every change is a new row at the end, and the last row of a key counts; one without a value says
// that the key is gone. Which that is, is known in memory. The others are deleted later, in order and many to
// a page.
Result<std::unique_ptr<Rows>> appended_rows(Connection& connection, const std::string& sql_name);

// Moves every row from a table of the first kind to a new one of the second. The names are for SQL.
Status convert_to_appended(Connection& connection, const std::string& indexed, const std::string& appended);

}  // namespace berth::sqlite
