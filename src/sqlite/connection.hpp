#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

struct sqlite3;
struct sqlite3_stmt;

// SQLite's handles with owners, and its codes as errors.
namespace berth::sqlite {

// The kind that is_damage() looks for, and that no other error here has.
inline constexpr ErrorKind damage_kind = ErrorKind::invalid;

class Statement {
 public:
  // The bytes must last until the next reset(). Parameters count from 1, columns from 0.
  Status bind_blob(int parameter, std::string_view bytes);
  void bind_integer(int parameter, int64_t value);
  // True if there is a row.
  Result<bool> step();
  void reset();

  // Both reset it afterwards. The second stops at the first error of `visit`.
  Status run();
  Status for_each_row(const std::function<Status()>& visit);

  std::string_view bytes(int column) const;
  int64_t integer(int column) const;
  bool is_null(int column) const;

 private:
  friend class Connection;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  explicit Statement(sqlite3_stmt* statement) : statement_(statement) {}

  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
};

// For one thread at a time. It must outlive its statements.
class Connection {
 public:
  // The file must exist.
  static Result<Connection> open(const std::string& path);

  Status execute(const std::string& sql);
  Result<Statement> prepare(const std::string& sql);
  // The first column of the first row.
  Result<std::string> query(const std::string& sql);

  sqlite3* get() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  explicit Connection(sqlite3* handle) : handle_(handle) {}

  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace berth::sqlite
