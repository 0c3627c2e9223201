#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/storage.hpp"
#include "sqlite/connection.hpp"
#include "sqlite/rows.hpp"

namespace berth::sqlite {

// Storage's tables in one database. Every call blocks.
class Tables {
 public:
  Tables(Connection connection, std::string path, std::set<std::string, std::less<>> large_tables);
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  Status load(std::string_view table, const Storage::Visitor& visit);

  // One durable transaction. Ends the process if it cannot find out which way that went.
  Status commit(const std::vector<StorageWrite>& writes);

  // Writes the file anew from what it holds now, and empties the log.
  Status scrub();

  // The work that need not delay an acknowledgement: keeps the log short.
  void tidy();

 private:
  Result<std::string> existing_name(std::string_view table);
  void convert(const std::string& table);
  Result<Rows*> rows_of(const std::string& table);
  Status transact(const std::function<Status()>& change);
  Status apply(const StorageWrite& write);
  Status apply_all(const std::vector<StorageWrite>& writes);
  void roll_back();
  void disown_failed_commit(const Error& cause);

  Connection connection_;
  std::string path_;
  std::set<std::string, std::less<>> large_tables_;
  std::map<std::string, std::unique_ptr<Rows>, std::less<>> open_tables_;
  std::vector<std::string> new_tables_;  // Those that the present transaction has created.
  int64_t log_pages_ = 0;
  int64_t checkpoint_after_pages_ = 0;
};

}  // namespace berth::sqlite
