#pragma once

#include <string>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"
#include "sqlite/connection.hpp"
#include "sqlite/storage.hpp"

// Locking, creating, checking and opening the file.
namespace berth::sqlite {

// Held for as long as the descriptor is open. It is on a file of its own, PATH.lock, so that it also
// covers the moments at which the database is created or moved aside.
Result<Descriptor> lock_database(const std::string& path);

// The caller holds the lock.
Result<Connection> open_database(const std::string& path, const Options& options);

}  // namespace berth::sqlite
