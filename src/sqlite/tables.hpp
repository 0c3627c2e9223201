#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/storage.hpp"
#include "sqlite/connection.hpp"

namespace berth::sqlite {

// Storage's tables in one database. Every call blocks.
//
// Each is an SQL table in order of arrival with an index on its key. Random keys then scatter only the
// small index entries, and loading reads the file from front to back.
class Tables {
 public:
  Tables(Connection connection, std::string path);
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
  struct Writer {
    Statement put;
    Statement erase;
  };

  Result<Writer*> writer_for(const std::string& table);
  Status apply(const StorageWrite& write);
  Status apply_all(const std::vector<StorageWrite>& writes);
  void roll_back();
  void disown_failed_commit(const Error& cause);

  Connection connection_;
  std::string path_;
  std::map<std::string, Writer, std::less<>> writers_;
  int log_pages_ = 0;
};

}  // namespace berth::sqlite
