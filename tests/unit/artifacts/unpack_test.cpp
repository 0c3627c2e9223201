#include "artifacts/unpack.hpp"

#include <filesystem>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "artifacts/sandbox.hpp"
#include "support/scratch_directory.hpp"

namespace berth::artifacts {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// One entry of a tar archive.
std::string entry(char type, const std::string& name, const std::string& link, std::string content,
                  int mode) {
  std::string header(512, '\0');
  const auto put = [&](size_t at, const std::string& text) { header.replace(at, text.size(), text); };
  put(0, name);
  put(100, fmt::format("{:07o}", mode));
  put(124, fmt::format("{:011o}", content.size()));
  put(148, std::string(8, ' ') + type + link);
  put(257, "ustar");
  put(263, "00");
  put(148, fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)) + '\0');
  content.resize((content.size() + 511) / 512 * 512);
  return header + content;
}

std::string file(const std::string& name, const std::string& content = "new", int mode = 0644) {
  return entry('0', name, "", content, mode);
}

std::string hard_link(const std::string& name, const std::string& target) {
  return entry('1', name, target, "", 0644);
}

std::string soft_link(const std::string& name, const std::string& target) {
  return entry('2', name, target, "", 0777);
}

class Unpack : public ::testing::Test {
 protected:
  Unpack() { scratch.write("outside/kept", "old"); }

  void TearDown() override {
    EXPECT_EQ(shim::list_directory(shim::open_directory(scratch / "outside")), Names{"kept"});
    EXPECT_EQ(shim::read_file(scratch / "outside/kept"), "old");
    EXPECT_EQ(fs::hard_link_count(scratch / "outside/kept"), 1);
  }

  Place at(const std::string& name) const { return {shim::open_directory(scratch.path()), name}; }

  // Into "stage". Returns the error, or "".
  std::string unpack(const std::string& archive) const {
    scratch.write("archive", archive + std::string(1024, '\0'));
    fs::remove_all(scratch / "stage");
    fs::create_directory(scratch / "stage");
    const Descriptor packed(open((scratch / "archive").c_str(), O_RDONLY));
    Status status = unpack_archive(packed, shim::open_directory(scratch / "stage"), settings);
    if (status) status = check_links(at("stage"));
    return status ? "" : status.error().message;
  }

  testing::ScratchDirectory scratch;
  Settings settings;
};

TEST_F(Unpack, KeepsFilesModesAndInnerLinks) {
  ASSERT_EQ(unpack(file("./a/bin/run", "x", 04777) + soft_link("a/lib/l", "../bin/run") +
                   hard_link("h", "a/bin/run") + file("/rooted")),
            "");
  EXPECT_EQ(fs::status(scratch / "stage/a/bin/run").permissions() & ~fs::perms(0055), fs::perms(0700));
  EXPECT_EQ(shim::read_file(scratch / "stage/a/lib/l"), "x");
  EXPECT_EQ(shim::read_file(scratch / "stage/h"), "x");
  EXPECT_EQ(shim::read_file(scratch / "stage/rooted"), "new");
}

TEST_F(Unpack, NothingLeadsOutside) {
  const std::string outside = scratch / "outside";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {file("../outside/x"), "leads out"},
      {file("a/../../outside/kept"), "leads out"},
      {soft_link("l", outside) + file("l/x"), "passes through the symbolic link"},
      {soft_link("l", "../outside") + hard_link("h", "l/kept"), "passes through the symbolic link"},
      {hard_link("h", "../outside/kept"), "the hard link"},
      {hard_link("h", outside + "/kept"), "the hard link"},
      {soft_link("l", outside), "leads out"},
      {soft_link("a/l", "../../outside"), "leads out"},
      {soft_link("here", ".") + soft_link("l", "here/../outside"), "leads out"},
      {soft_link("a/l", "../x") + hard_link("l", "a/l"), "leads out"},
      {entry('6', "pipe", "", "", 0644), "neither a file"},
  };
  for (const auto& [archive, expected] : cases) {
    EXPECT_THAT(unpack(archive), HasSubstr(expected));
  }
  EXPECT_EQ(unpack(soft_link("l", outside + "/kept") + file("l")), "");
  EXPECT_EQ(unpack(soft_link("l", outside) + entry('5', "l", "", "", 0755) + file("l/x")), "");
}

TEST_F(Unpack, StopsAtTheLimits) {
  settings.max_unpacked_bytes = 6;
  settings.max_unpacked_files = 3;
  EXPECT_EQ(unpack(entry('5', "d", "", "", 0755) + file("d/a") + file("d/b")), "");
  EXPECT_THAT(unpack(file("a") + file("b", "four")), HasSubstr("decompression_size_limit of 6 bytes"));
  EXPECT_THAT(unpack(file("a/b/c/d")), HasSubstr("decompression_file_count_limit of 3"));
  EXPECT_THAT(unpack(file("a", "") + file("a", "") + file("a", "") + file("a", "")),
              HasSubstr("count_limit"));
}

TEST_F(Unpack, DamageIsAnError) {
  EXPECT_THAT(unpack("<html>" + std::string(600, 'x')), HasSubstr("cannot unpack it"));
  EXPECT_THAT(unpack(file("a", std::string(9000, 'x')).substr(0, 1000)), HasSubstr("cannot unpack it"));
}

TEST_F(Unpack, MergingReplacesLinksInTheDestination) {
  scratch.write("destination/d/own", "mine");
  fs::create_symlink("../outside", scratch / "destination/was_directory");
  fs::create_symlink("../outside/kept", scratch / "destination/was_file");
  ASSERT_EQ(unpack(file("d/added") + file("was_directory/x") + file("was_file")), "");
  ASSERT_TRUE(merge(at("stage"), at("destination")));
  for (const char* name : {"d/added", "was_directory/x", "was_file"}) {
    EXPECT_EQ(shim::read_file(scratch / "destination/" + name), "new");
  }
  EXPECT_EQ(shim::read_file(scratch / "destination/d/own"), "mine");
}

TEST_F(Unpack, APatternMustMatchOnce) {
  ASSERT_EQ(unpack(file("app-1/bin/a") + file("app-1/lib/b")), "");
  EXPECT_EQ(find_one(at("stage"), {"app-*", "bin"})->name, "bin");
  EXPECT_THAT(find_one(at("stage"), {"*", "*"}).error().message, HasSubstr("several"));
  EXPECT_THAT(find_one(at("stage"), {"x"}).error().message, HasSubstr("nothing"));
}

TEST_F(Unpack, TheSandboxHidesOtherFiles) {
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 1) GTEST_SKIP() << "this kernel has no Landlock";
  scratch.write("own/file", "");
  scratch.write("lent", "");
  const auto opens = [&](const char* name, int flags) {
    return open((scratch / name).c_str(), flags, 0600) >= 0;
  };
  const pid_t child = fork();
  if (child == 0) {
    const bool entered = enter_sandbox(scratch / "own", {"f:r:" + scratch / "lent"}).ok();
    const bool allows = opens("own/new", O_WRONLY | O_CREAT) && opens("lent", O_RDONLY);
    const bool forbids = !opens("outside/kept", O_RDONLY) && !opens("outside/x", O_WRONLY | O_CREAT) &&
                         !opens("lent", O_WRONLY);
    _exit(!entered ? 1 : !allows ? 2 : !forbids ? 3 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace berth::artifacts
