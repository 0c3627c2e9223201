#include <filesystem>
#include <map>

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "shim/fields.hpp"
#include "shim/log_files.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"
#include "support/scratch_directory.hpp"

namespace berth::shim {
namespace {

using Files = std::map<std::string, std::string>;
using testing::ScratchDirectory;

Files content_of(const ScratchDirectory& directory) {
  Files files;
  for (const std::string& name : list_directory(open_directory(directory.path()))) {
    if (std::filesystem::is_regular_file(directory / name)) files[name] = read_file(directory / name);
  }
  return files;
}

LogFiles logs_in(const ScratchDirectory& directory, int max_files) {
  return {open_directory(directory.path()), "t.", max_files, 10};
}

// The first shims accept "format=1" alone, and would run the task with no sandbox.
TEST(Spec, IsRefusedByAShimThatWouldIgnoreItsSandbox) {
  EXPECT_FALSE(encode(Spec(), '\n').starts_with("format=1\n"));
}

TEST(Record, SurvivesARoundTripAndAnyDamageIsNoticed) {
  const RunRecord record{.boot_id = "9afa5da1-8f39-25a2-48dc-ba31fd7c0023",
                         .pid = 4194304,
                         .start_ticks = INT64_MAX,
                         .started_at = INT64_MAX,
                         .finished_at = INT64_MAX,
                         .exit_code = 255,
                         .failed_step = "oom_score"};
  const std::string text = format_record(record);
  EXPECT_EQ(text.size(), record_bytes);
  EXPECT_EQ(parse_record(text), record);
  EXPECT_FALSE(parse_record(""));
  EXPECT_FALSE(parse_record(std::string(record_bytes, '\0')));
  for (size_t at = 0; at < text.size(); ++at) {
    std::string damaged = text;
    damaged[at] ^= 1;
    EXPECT_FALSE(parse_record(damaged)) << at;
  }
}

TEST(Fields, KeepEmptyAndAwkwardValuesAndIgnoreUnknownNames) {
  const Spec spec{.args = {"sh", "", "a=b\nc"}, .groups = {0, 5}};
  const auto decoded = decode<Spec>(encode(spec) + "from_the_future=1");
  EXPECT_EQ(decoded.args, spec.args);
  EXPECT_EQ(decoded.groups, spec.groups);
  EXPECT_EQ(decoded.uid, -1);
}

TEST(LogFiles, RotateAtLineEndsAndKeepTheLatest) {
  const ScratchDirectory directory;
  logs_in(directory, 3).append("one\ntwo\nthree\n");
  EXPECT_EQ(content_of(directory), (Files{{"t.0", "one\ntwo\n"}, {"t.1", "three\n"}}));
  logs_in(directory, 3).append("4\nlonger than a file\n");
  EXPECT_EQ(content_of(directory),
            (Files{{"t.1", "three\n4\n"}, {"t.2", "longer tha"}, {"t.3", "n a file\n"}}));
}

TEST(LogFiles, LoseNothingHoweverTheOutputIsCut) {
  const std::string output = "a\n\nsome words\nmany more words than fit\nb\nc\nno final newline";
  for (size_t piece = 1; piece <= output.size(); ++piece) {
    const ScratchDirectory directory;
    LogFiles files = logs_in(directory, 100);
    for (size_t at = 0; at < output.size(); at += piece) {
      files.append(std::string_view(output).substr(at, piece));
    }
    const Files written = content_of(directory);
    std::string joined;
    for (size_t number = 0; number < written.size(); ++number) {
      const std::string& content = written.at("t." + std::to_string(number));
      EXPECT_LE(content.size(), 10U);
      joined += content;
    }
    EXPECT_EQ(joined, output) << piece;
  }
}

TEST(LogFiles, PassOverWhatATaskHasPutInTheirPlace) {
  const ScratchDirectory outside;
  const ScratchDirectory directory;
  outside.write("file", "kept");
  LogFiles files = logs_in(directory, 10);
  std::filesystem::create_symlink(outside / "file", directory / "t.1");
  std::filesystem::create_symlink(outside / "absent", directory / "t.2");
  std::filesystem::create_hard_link(outside / "file", directory / "t.3");
  mkfifo((directory / "t.4").c_str(), 0600);
  files.append("123456789\nnext\n");
  EXPECT_EQ(content_of(outside), (Files{{"file", "kept"}}));
  EXPECT_EQ(read_file(directory / "t.5"), "next\n");
}

}  // namespace
}  // namespace berth::shim
