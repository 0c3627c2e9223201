#include "sqlite/database_file.hpp"

#include <cstdio>
#include <filesystem>
#include <optional>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace berth::sqlite {
namespace {

constexpr mode_t private_mode = 0600;
constexpr int64_t application_id = 0x42727468;  // "Brth", in the file's header.

// Two running allocations fill a small page by two thirds, and every page costs system calls.
constexpr int page_bytes = 4096;
constexpr int large_page_bytes = 8192;

// An agent that has just been killed holds its lock until the kernel has cleared it away.
constexpr int lock_attempts = 50;
constexpr Duration lock_retry_delay = 10ms;

// Exclusive locking comes first: it keeps the log's index in memory, with no -shm file.
// Checkpoints are ours to time. Deleted records need not be overwritten with zeros at extra cost.
constexpr const char* settings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA wal_autocheckpoint = 0;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA cache_size = -4096;
  PRAGMA secure_delete = FAST;
  PRAGMA temp_store = MEMORY;
)";

Error os_failure(std::string_view action, const std::string& path) {
  return failure("cannot {} {}: {}", action, path, errno_text());
}

Status sync_directory_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  const std::string directory = parent.empty() ? "." : parent.string();
  const Descriptor opened(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened || fsync(opened.get()) != 0) return os_failure("sync", directory);
  return {};
}

Status write_header(const std::string& path, const Options& options) {
  Result<Connection> connection = Connection::open(path);
  if (!connection) return connection.error();
  return connection->execute(fmt::format(R"(
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA page_size = {};
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA application_id = {};
    PRAGMA user_version = {};
    PRAGMA journal_mode = WAL;
  )",
                                         options.large_tables.empty() ? page_bytes : large_page_bytes,
                                         application_id, options.format_version));
}

// The file gets its name only once it is whole. So an empty one is always damage, never a first start.
Status create(const std::string& path, const Options& options) {
  const std::string draft = path + ".new";
  const Descriptor file(::open(draft.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, private_mode));
  if (!file) return os_failure("create", draft);
  if (const Status written = write_header(draft, options); !written) return written;
  if (fdatasync(file.get()) != 0) return os_failure("sync", draft);
  if (std::rename(draft.c_str(), path.c_str()) != 0) return os_failure("rename", draft);
  return sync_directory_of(path);
}

// Nothing if there is no such file.
Result<std::optional<int64_t>> size_of(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) == 0) return std::optional<int64_t>(info.st_size);
  if (errno == ENOENT) return std::optional<int64_t>();
  return os_failure("examine", path);
}

Status create_if_absent(const std::string& path, const Options& options) {
  const auto size = size_of(path);
  if (!size) return size.error();
  if (*size == 0) return Error{damage_kind, "the file is damaged: it is empty"};
  if (size->has_value()) return {};
  if (const auto log_size = size_of(path + "-wal"); log_size && *log_size > 0) {
    return make_error(damage_kind, "the file is missing, but its log {}-wal is there", path);
  }
  return create(path, options);
}

Result<int64_t> read_number(Connection& connection, std::string_view pragma) {
  const Result<std::string> text = connection.query(fmt::format("PRAGMA {}", pragma));
  if (!text) return text.error();
  return parse_integer(*text).value_or(0);
}

Status check_format(Connection& connection, int format_version) {
  const Result<int64_t> application = read_number(connection, "application_id");
  if (!application) return application.error();
  if (*application != application_id) return Error{damage_kind, "the file is damaged, or is not Berth's"};

  const Result<int64_t> found = read_number(connection, "user_version");
  if (!found) return found.error();
  if (*found > format_version) {
    return failure(
        "it was written by a newer Berth, in format {}, and this one reads up to format {}; "
        "run the newer Berth, or restore a backup from before the upgrade",
        *found, format_version);
  }
  // From here on it gains records that the older program might misread.
  if (*found < format_version)
    return connection.execute(fmt::format("PRAGMA user_version = {}", format_version));
  return {};
}

// Not quick_check, which overlooks an index that disagrees with its table.
Status check_content(Connection& connection) {
  const Result<std::string> verdict = connection.query("PRAGMA integrity_check(1)");
  if (!verdict) return verdict.error();
  if (*verdict != "ok") return make_error(damage_kind, "the file is damaged: {}", quote(*verdict));
  return {};
}

Result<Connection> open_checked(const std::string& path, const Options& options, bool thoroughly) {
  if (const Status present = create_if_absent(path, options); !present) return present.error();
  Result<Connection> connection = Connection::open(path);
  if (!connection) return connection;
  Status status = connection->execute(settings);
  if (status) status = check_format(*connection, options.format_version);
  if (status && thoroughly) status = check_content(*connection);
  if (!status) return status.error();
  return connection;
}

Status move_aside(const std::string& path, const std::string& aside) {
  for (const char* suffix : {"", "-wal"}) {
    const std::string from = path + suffix;
    const std::string to = aside + suffix;
    if (std::rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) return os_failure("move aside", from);
  }
  return {};
}

}  // namespace

Result<Descriptor> lock_database(const std::string& path) {
  const std::string name = path + ".lock";
  Descriptor lock(::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, private_mode));
  if (!lock) return os_failure("create", name);
  for (int attempt = 0; attempt < lock_attempts; ++attempt) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) return os_failure("lock", name);
    std::this_thread::sleep_for(lock_retry_delay);
  }
  return Error{ErrorKind::conflict, "it is in use by another agent; each agent needs its own data_dir"};
}

Result<Connection> open_database(const std::string& path, const Options& options) {
  const bool may_discard = options.on_damage == OnDamage::start_empty;
  Result<Connection> connection = open_checked(path, options, may_discard);
  if (connection || !may_discard || !is_damage(connection.error())) return connection;

  const std::string aside = path + ".damaged";
  if (const Status moved = move_aside(path, aside); !moved) return moved.error();
  log::warn("{}: {}; it is now {}, and the state starts empty", path, connection.error().message, aside);
  return open_checked(path, options, false);
}

bool is_damage(const Error& error) {
  return error.kind == damage_kind;
}

}  // namespace berth::sqlite
