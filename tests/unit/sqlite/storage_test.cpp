#include "sqlite/storage.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <stdexcept>

#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/random.hpp"
#include "sqlite/connection.hpp"
#include "support/scratch_directory.hpp"

namespace {

std::atomic<int> syncs = 0;
std::atomic<int> syncs_to_fail = 0;

int counted_sync(long call, int fd) {
  ++syncs;
  if (syncs_to_fail == 0) return static_cast<int>(syscall(call, fd));
  --syncs_to_fail;
  errno = EIO;
  return -1;
}

}  // namespace

// These stand in for the C library's, to play a failing disk.
extern "C" int fsync(int fd) {
  return counted_sync(SYS_fsync, fd);
}
extern "C" int fdatasync(int fd) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  return counted_sync(SYS_fdatasync, fd);
}

namespace berth::sqlite {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Rows = std::map<std::string, std::string>;

// Takes the one callback that a commit posts from its thread.
class Mailbox final : public Executor {
 public:
  void post(std::function<void()> callback) override { slot_.set_value(std::move(callback)); }
  void expect() { arrival_ = (slot_ = {}).get_future(); }
  void deliver() { arrival_.get()(); }

  Instant now() const override { return {}; }
  Timestamp wall_time() const override { return {}; }
  Subscription after(Duration, std::function<void()>) override { std::abort(); }
  void offload(std::function<void()>, std::function<void()>) override { std::abort(); }

 private:
  std::promise<std::function<void()>> slot_;
  std::future<std::function<void()>> arrival_;
};

StorageWrite put(std::string key, std::string value, std::string table = "jobs") {
  return {std::move(table), std::move(key), [value = std::move(value)] { return value; }};
}

std::vector<StorageWrite> burst(size_t rows, char fill) {
  SeededRandom random(1);
  std::vector<StorageWrite> writes;
  while (writes.size() < rows) {
    writes.push_back(put(random.uuid(), std::string(600, fill), "allocs"));
  }
  return writes;
}

Rows rows_of(Storage& storage, std::string_view table = "jobs") {
  Rows rows;
  const Status status = storage.load(table, [&](std::string_view key, std::string_view value) {
    rows.emplace(key, value);
    return Status();
  });
  if (!status) rows["error"] = status.error().message;
  return rows;
}

class Sqlite : public ::testing::Test {
 protected:
  Status reopen(int format = 1, OnDamage on_damage = OnDamage::refuse) {
    storage.reset();
    auto opened = open(path, mailbox, {format, on_damage, large_tables});
    if (!opened) return opened.error();
    storage = std::move(*opened);
    return {};
  }

  // The error's message, or "".
  std::string commit(std::vector<StorageWrite> writes) {
    std::string outcome = "not reported";
    mailbox.expect();
    storage->commit(std::move(writes),
                    [&](const Status& status) { outcome = status ? "" : status.error().message; });
    mailbox.deliver();
    return outcome;
  }

  // What the agent would find if it were killed now.
  Rows rows_after_crash() {
    rows_of(*storage, "none");  // Waits for the storage's thread.
    const testing::ScratchDirectory copy;
    fs::copy(directory.path(), copy.path());
    return rows_of(**open(copy / "state.db", mailbox, {1}));
  }

  testing::ScratchDirectory directory;
  std::string path = directory / "state.db";
  std::set<std::string, std::less<>> large_tables;
  Mailbox mailbox;
  std::unique_ptr<Storage> storage;
};

// What must hold however a table's rows are kept.
class EitherKind : public Sqlite, public ::testing::WithParamInterface<bool> {
 protected:
  EitherKind() {
    if (GetParam()) large_tables = {"jobs", "allocs"};
  }
};
INSTANTIATE_TEST_SUITE_P(IsLarge, EitherKind, ::testing::Bool());

TEST_P(EitherKind, AScrubLeavesNoTraceOfWhatWasReplaced) {
  const auto traces = [&] {
    return std::ranges::count_if(fs::directory_iterator(directory.path()), [](const auto& file) {
      std::ifstream stream(file.path());
      return std::string(std::istreambuf_iterator<char>(stream), {}).find("ssssssss") != std::string::npos;
    });
  };
  ASSERT_TRUE(reopen().ok());
  EXPECT_EQ(commit({put("a", std::string(20'000, 's')), put("b", std::string(100, 's'))}), "");
  EXPECT_EQ(commit({{"jobs", "a"}, put("b", "2")}), "");
  EXPECT_GT(traces(), 0);
  mailbox.expect();
  storage->scrub([](const Status& status) { EXPECT_TRUE(status.ok()); });
  mailbox.deliver();
  EXPECT_EQ(traces(), 0);
  EXPECT_EQ(commit({put("c", "3")}), "");
  EXPECT_EQ(rows_after_crash(), (Rows{{"b", "2"}, {"c", "3"}}));
}

TEST_P(EitherKind, KeepsWritesInOrderAcrossACrash) {
  ASSERT_TRUE(reopen().ok());
  EXPECT_EQ(rows_of(*storage), Rows());
  const std::string odd("a\0\xff", 3);
  EXPECT_EQ(commit({put("a", "1"), put("b", "2"), put(odd, odd), put("", ""), put("a", "x", "it's \"odd\"")}),
            "");
  EXPECT_EQ(commit({put("a", "3"), {"jobs", "b"}, put("c", "4"), {"jobs", "c"}, {"none", "d"}}), "");
  EXPECT_EQ(commit({}), "");

  const Rows expected{{"", ""}, {"a", "3"}, {odd, odd}};
  EXPECT_EQ(rows_after_crash(), expected);
  for (const auto& file : fs::directory_iterator(directory.path())) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file;
  }
  ASSERT_TRUE(reopen().ok());
  EXPECT_EQ(rows_of(*storage), expected);
  EXPECT_EQ(rows_of(*storage, "it's \"odd\""), (Rows{{"a", "x"}}));
  EXPECT_EQ(storage->load("jobs", [](auto, auto) -> Status { return failure("stop"); }).error().message,
            "stop");
}

TEST_P(EitherKind, SyncsOnceForACommitAndTwiceForCreation) {
  syncs = 0;
  ASSERT_TRUE(reopen().ok());
  EXPECT_EQ(syncs, 2);
  EXPECT_EQ(commit({put("a", "1")}), "");
  syncs = 0;
  EXPECT_EQ(commit(burst(100, 'a')), "");
  EXPECT_EQ(syncs, 1);
}

TEST_P(EitherKind, AppliesAllOrNothing) {
  ASSERT_TRUE(reopen().ok());
  const StorageWrite broken{"jobs", "b", []() -> std::string { throw std::runtime_error("bug"); }};
  EXPECT_THAT(commit({put("a", "1"), broken}), HasSubstr("cannot encode"));
  EXPECT_EQ(commit({put("c", "3")}), "");
  EXPECT_EQ(rows_after_crash(), (Rows{{"c", "3"}}));
}

TEST_F(Sqlite, FilesStayBoundedUnderRewrites) {
  ASSERT_TRUE(reopen().ok());
  for (const char fill : std::string_view("abcde")) {
    EXPECT_EQ(commit(burst(10'000, fill)), "");
  }
  const Rows rows = rows_of(*storage, "allocs");
  EXPECT_EQ(rows.size(), 10'000U);
  EXPECT_EQ(rows.begin()->second, std::string(600, 'e'));
  EXPECT_LT(fs::file_size(path) + fs::file_size(path + "-wal"), size_t{20} << 20);
}

TEST_P(EitherKind, AgreesWithAMapThroughFailuresAndRestarts) {
  const StorageWrite broken{"jobs", "b", []() -> std::string { throw std::runtime_error("bug"); }};
  SeededRandom random(7);
  Rows stored;
  ASSERT_TRUE(reopen().ok());
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    Rows next = stored;
    std::vector<StorageWrite> writes;
    for (uint64_t left = random.below(200); left > 0; --left) {
      const std::string key = std::to_string(random.below(300));
      if (random.below(3) == 0) {
        next.erase(key);
        writes.push_back({"jobs", key});
      } else {
        writes.push_back(put(key, next[key] = random.uuid()));
      }
    }
    const uint64_t fate = random.below(10);
    if (fate == 0) writes.push_back(broken);
    if (fate == 1 && !writes.empty()) {
      rows_of(*storage, "none");  // Waits for a checkpoint, whose sync would otherwise be the one to fail.
      syncs_to_fail = 1;
    }
    if (commit(std::move(writes)).empty()) stored = next;
    syncs_to_fail = 0;
    ASSERT_EQ(rows_after_crash(), stored);
    if (random.below(50) == 0) ASSERT_TRUE(reopen().ok());
  }
}

TEST_F(Sqlite, ALargeTableStaysBoundedWhileKeysComeAndGo) {
  large_tables = {"allocs"};
  ASSERT_TRUE(reopen().ok());
  for (int round = 0; round < 200; ++round) {
    std::vector<StorageWrite> writes;
    for (int number = 0; number < 100; ++number) {
      writes.push_back(put(fmt::format("{}-{}", round, number), std::string(1000, 'a'), "allocs"));
      writes.push_back({"allocs", fmt::format("{}-{}", round - 1, number)});
    }
    ASSERT_EQ(commit(std::move(writes)), "");
  }
  EXPECT_EQ(rows_of(*storage, "allocs").size(), 100U);
  storage.reset();
  EXPECT_LT(fs::file_size(path), size_t{2} << 20);  // Of 20 MB that were written.
}

TEST_F(Sqlite, ATableFromBeforeItCountedAsLargeOpensWholeAndTakesWrites) {
  ASSERT_TRUE(reopen(1).ok());
  EXPECT_EQ(commit({put("a", "1"), put("b", "2"), put("c", "3")}), "");
  large_tables = {"jobs"};
  ASSERT_TRUE(reopen(2).ok());
  syncs_to_fail = 1;  // So it keeps its form this time.
  EXPECT_EQ(rows_of(*storage), (Rows{{"a", "1"}, {"b", "2"}, {"c", "3"}}));
  EXPECT_EQ(commit({put("a", "4")}), "");
  ASSERT_TRUE(reopen(2).ok());
  EXPECT_EQ(rows_of(*storage), (Rows{{"a", "4"}, {"b", "2"}, {"c", "3"}}));
  EXPECT_EQ(commit({{"jobs", "b"}, put("d", "5")}), "");
  storage.reset();
  EXPECT_EQ(*Connection::open(path)->query("SELECT group_concat(name) FROM sqlite_schema"), "a_jobs");
  ASSERT_TRUE(reopen(2).ok());
  EXPECT_EQ(rows_of(*storage), (Rows{{"a", "4"}, {"c", "3"}, {"d", "5"}}));
}

TEST_F(Sqlite, RefusesASecondAgentAndANewerFormat) {
  ASSERT_TRUE(reopen(1).ok());
  EXPECT_THAT(open(path, mailbox, {1, OnDamage::start_empty}).error().message,
              HasSubstr("in use by another agent"));
  ASSERT_TRUE(reopen(2).ok());
  const Error newer = reopen(1, OnDamage::start_empty).error();
  EXPECT_THAT(newer.message, HasSubstr("newer Berth"));
  EXPECT_FALSE(is_damage(newer));
  EXPECT_FALSE(is_damage(open(directory / "absent/state.db", mailbox, {1}).error()));
}

TEST_F(Sqlite, ReportsDamageOrStartsEmpty) {
  const auto zero_from = [&](size_t offset) {
    const size_t size = fs::file_size(path);
    fs::resize_file(path, offset);
    fs::resize_file(path, size);
  };
  const std::function<void()> mishaps[] = {
      [&] { fs::resize_file(path, 0); },
      [&] { fs::resize_file(path, 10'000); },
      [&] { zero_from(0); },
      [&] { zero_from(20'000); },
      [&] { directory.write("state.db", "some other file"); },
      [&] { fs::rename(path, path + "-wal"); },
  };
  ASSERT_TRUE(reopen().ok());
  for (const auto& mishap : mishaps) {
    SCOPED_TRACE(&mishap - mishaps);
    ASSERT_EQ(commit(burst(100, 'a')), "");
    storage.reset();
    mishap();

    Status status = reopen();
    if (status) status = storage->load("allocs", [](auto, auto) { return Status(); });
    EXPECT_TRUE(!status && is_damage(status.error()));
    ASSERT_TRUE(reopen(1, OnDamage::start_empty).ok());
    EXPECT_EQ(rows_of(*storage, "allocs"), Rows());
    EXPECT_TRUE(fs::remove(path + ".damaged") || fs::remove(path + ".damaged-wal"));
  }
}

TEST_P(EitherKind, ACommitWhoseSyncFailedNeverAppears) {
  ASSERT_TRUE(reopen().ok());
  ASSERT_EQ(commit({put("a", "1")}), "");
  syncs_to_fail = 1;
  EXPECT_THAT(commit({put("b", "2")}), HasSubstr("input/output error"));
  EXPECT_EQ(rows_after_crash(), (Rows{{"a", "1"}}));
  EXPECT_EQ(commit({put("c", "3")}), "");
  EXPECT_EQ(rows_after_crash(), (Rows{{"a", "1"}, {"c", "3"}}));
}

TEST_F(Sqlite, StopsRatherThanGuessIfSyncsKeepFailing) {
  const auto commit_on_a_dead_disk = [&] {
    if (!reopen() || !commit({put("a", "1")}).empty()) return;
    syncs_to_fail = 1000;
    commit({put("b", "2")});
  };
  EXPECT_EXIT(commit_on_a_dead_disk(), ::testing::ExitedWithCode(EXIT_FAILURE), "");
}

TEST_P(EitherKind, NamesAFileSizeLimitAndRecovers) {
  ASSERT_TRUE(reopen().ok());
  ASSERT_NE(std::signal(SIGXFSZ, SIG_IGN), SIG_ERR);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string refused = commit({put("a", std::string(200'000, 'x'))});
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(refused, HasSubstr("file too large"));
  EXPECT_EQ(commit({put("b", "2")}), "");
  EXPECT_EQ(rows_after_crash(), (Rows{{"b", "2"}}));
}

TEST_P(EitherKind, NamesAFullDiskAndRecovers) {
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", directory.path().c_str(), "tmpfs", 0, "size=1m") != 0) {
    GTEST_SKIP() << "mounting a small disk needs root";
  }
  const Subscription mounted([&] { umount2(directory.path().c_str(), MNT_DETACH); });
  ASSERT_TRUE(reopen().ok());
  ASSERT_EQ(commit({put("a", "1")}), "");
  directory.write("ballast", std::string(size_t{1} << 20, 'x'));

  const std::string large(100'000, 'x');
  EXPECT_THAT(commit({put("b", large)}), HasSubstr("disk is full"));
  EXPECT_THAT(commit(burst(10'000, 'a')), HasSubstr("disk is full"));
  EXPECT_EQ(rows_after_crash(), (Rows{{"a", "1"}}));
  ASSERT_TRUE(reopen(1, OnDamage::start_empty).ok()) << "an agent must be able to start on a full disk";

  fs::remove(directory / "ballast");
  EXPECT_EQ(commit({put("c", large)}), "");
  EXPECT_EQ(rows_after_crash(), (Rows{{"a", "1"}, {"c", large}}));
}

TEST_F(Sqlite, ADestroyedStorageFinishesItsCommitInSilence) {
  ASSERT_TRUE(reopen().ok());
  mailbox.expect();
  storage->commit({put("a", "1")}, [](const Status&) { ADD_FAILURE(); });
  ASSERT_TRUE(reopen().ok());
  mailbox.deliver();
  EXPECT_EQ(rows_of(*storage), (Rows{{"a", "1"}}));
}

TEST_F(Sqlite, ForgetfulStorageAcknowledgesAndKeepsNothing) {
  storage = forgetful_storage(mailbox);
  EXPECT_EQ(commit({put("a", "1")}), "");
  EXPECT_EQ(rows_of(*storage), Rows());
}

}  // namespace
}  // namespace berth::sqlite
