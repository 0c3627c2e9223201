#include "sqlite/storage.hpp"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "sqlite/database_file.hpp"
#include "sqlite/tables.hpp"

namespace berth::sqlite {
namespace {

class SqliteStorage final : public Storage {
 public:
  SqliteStorage(Executor& executor, Descriptor lock, Connection connection, const std::string& path,
                const Options& options)
      : executor_(executor),
        lock_(std::move(lock)),
        tables_(std::move(connection), path, options.large_tables),
        thread_([this] { work(); }) {}

  ~SqliteStorage() override {
    {
      const std::lock_guard guard(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  Status load(std::string_view table, const Visitor& visit) override {
    const std::lock_guard guard(tables_mutex_);
    return tables_.load(table, visit);
  }

  void commit(std::vector<StorageWrite> writes, std::function<void(Status)> done) override {
    BERTH_ASSERT(!done_);
    done_ = std::move(done);
    const auto report =
        lifetime_.guard([this](Status status) { std::exchange(done_, nullptr)(std::move(status)); });
    {
      const std::lock_guard guard(mutex_);
      next_ = Job{std::move(writes), report};
    }
    wake_.notify_one();
  }

  void scrub(std::function<void(Status)> done) override {
    BERTH_ASSERT(!scrubbed_);
    scrubbed_ = std::move(done);
    const auto report =
        lifetime_.guard([this](Status status) { std::exchange(scrubbed_, nullptr)(std::move(status)); });
    {
      const std::lock_guard guard(mutex_);
      next_scrub_ = Job{std::nullopt, report};
    }
    wake_.notify_one();
  }

 private:
  struct Job {
    std::optional<std::vector<StorageWrite>> writes;  // None for a scrub.
    std::function<void(Status)> report;
  };

  // Nothing once the storage is closing and has no commit left.
  std::optional<Job> take_job() {
    std::unique_lock guard(mutex_);
    wake_.wait(guard, [this] { return next_ || next_scrub_ || stopping_; });
    return std::exchange(next_scrub_ && !stopping_ ? next_scrub_ : next_, std::nullopt);
  }

  void work() {
    while (const std::optional<Job> job = take_job()) {
      const std::lock_guard guard(tables_mutex_);
      const Status status = job->writes ? tables_.commit(*job->writes) : tables_.scrub();
      executor_.post([report = job->report, status] { report(status); });
      tables_.tidy();
    }
  }

  Executor& executor_;
  Descriptor lock_;
  std::function<void(Status)> done_;  // These two never leave the executor's thread.
  std::function<void(Status)> scrubbed_;
  Lifetime lifetime_;

  std::mutex tables_mutex_;
  Tables tables_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Job> next_;
  std::optional<Job> next_scrub_;
  bool stopping_ = false;
  std::thread thread_;
};

class ForgetfulStorage final : public Storage {
 public:
  explicit ForgetfulStorage(Executor& executor) : executor_(executor) {}

  Status load(std::string_view /*table*/, const Visitor& /*visit*/) override { return {}; }

  void commit(std::vector<StorageWrite> /*writes*/, std::function<void(Status)> done) override {
    executor_.post(lifetime_.guard([done = std::move(done)] { done({}); }));
  }

  void scrub(std::function<void(Status)> done) override { commit({}, std::move(done)); }

 private:
  Executor& executor_;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<Storage>> open(const std::string& path, Executor& executor, const Options& options) {
  const std::string context = "cannot open " + path;
  Result<Descriptor> lock = lock_database(path);
  if (!lock) return lock.error().within(context);
  Result<Connection> connection = open_database(path, options);
  if (!connection) return connection.error().within(context);
  try {
    return std::make_unique<SqliteStorage>(executor, std::move(*lock), std::move(*connection), path, options);
  } catch (const std::system_error& problem) {
    return failure("{}: cannot start a thread: {}", context, problem.what());
  }
}

std::unique_ptr<Storage> forgetful_storage(Executor& executor) {
  return std::make_unique<ForgetfulStorage>(executor);
}

}  // namespace berth::sqlite
