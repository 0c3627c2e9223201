#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "base/result.hpp"
#include "runtime/executor.hpp"
#include "runtime/storage.hpp"

namespace berth::sqlite {

enum class OnDamage {
  refuse,
  // Checks the whole file first. A damaged one is renamed to PATH.damaged, with a warning in the log.
  start_empty,
};

struct Options {
  int format_version = 0;
  OnDamage on_damage = OnDamage::refuse;
  // Those that may have millions of rows. Loading one puts it into a form for that.
  std::set<std::string, std::less<>> large_tables;
};

// Opens or creates the database at `path`, whose directory must exist, for this process alone.
// A file with a later `format_version` is refused. `executor` must outlive the storage, and
// destroying the storage waits for a commit that has begun but does not report it.
Result<std::unique_ptr<Storage>> open(const std::string& path, Executor& executor, const Options& options);

// Whether an error of the database's own, from open() or load(), means that the file is damaged.
bool is_damage(const Error& error);

// Accepts every commit and keeps nothing.
std::unique_ptr<Storage> forgetful_storage(Executor& executor);

}  // namespace berth::sqlite
