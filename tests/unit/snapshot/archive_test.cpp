#include "snapshot/archive.hpp"

#include <filesystem>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.hpp"
#include "snapshot/sha256.hpp"
#include "snapshot/shelf.hpp"
#include "snapshot/tar.hpp"
#include "support/scratch_directory.hpp"

namespace berth::snapshot {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Timestamp eight_o_clock(1'800'000'000s);

Ref<Contents> contents_of(int records, Origin origin = {.created = eight_o_clock}) {
  Contents contents{.origin = std::move(origin), .index = 7};
  SeededRandom random(1);
  for (int number = 0; number < records; ++number) {
    contents.records.push_back({"things", std::string("a\0:", 3), [value = random.uuid()] { return value; }});
  }
  return share(std::move(contents));
}

std::string file_of(const Ref<Contents>& contents) {
  Writer writer(contents);
  std::string file;
  for (std::string piece = writer.next(); !piece.empty(); piece = writer.next()) {
    EXPECT_LT(piece.size(), size_t{128} << 10);
    file += piece;
  }
  return file;
}

std::string refusal_of(std::string_view file) {
  const Result<Archive> archive = Archive::open(file);
  return archive ? "accepted" : archive.error().message;
}

TEST(Archive, IsRestorableOnlyWithinBothItsSizes) {
  const Ref<Contents> contents = contents_of(3);
  EXPECT_EQ(Writer(contents).unpacked_bytes(), decompress(file_of(contents), max_unpacked_bytes)->size());
  constexpr size_t mib = size_t{1} << 20;
  EXPECT_TRUE(check_restorable({120 * mib, 4096 * mib}, true).ok());
  EXPECT_FALSE(check_restorable({121 * mib, 1024 * mib}, true).ok());
  EXPECT_TRUE(check_restorable({512 * mib, 1024 * mib}, false).ok());
  EXPECT_FALSE(check_restorable({513 * mib, 1024 * mib}, false).ok());
  EXPECT_FALSE(check_restorable({100 * mib, 4097 * mib}, false).ok());
}

TEST(Archive, GivesBackWhatWasWrittenInSmallPieces) {
  for (const int count : {0, 1, 20'000}) {
    const Ref<Contents> contents = contents_of(count);
    const std::string file = file_of(contents);
    EXPECT_EQ(Writer(contents).digest(), "sha-256=" + base64_encode(sha256_of(file)));
    const Result<Archive> archive = Archive::open(file);
    ASSERT_TRUE(archive.ok()) << archive.error().message;
    EXPECT_EQ(archive->index(), 7U);
    EXPECT_EQ(archive->origin().created, eight_o_clock);
    int seen = 0;
    const Status read = archive->read([&](const StoredWrite& record) {
      const StorageWrite& written = contents->records.at(seen++);
      const bool is_same =
          record.table == written.table && record.key == written.key && record.value == written.value();
      return is_same ? Status() : failure("it differs");
    });
    EXPECT_TRUE(read.ok());
    EXPECT_EQ(seen, count);
  }
}

TEST(Archive, RefusesEveryTruncationAndEveryChangedByte) {
  const std::string file = file_of(contents_of(3));
  for (size_t size = 2; size < file.size(); ++size) {
    EXPECT_THAT(refusal_of(file.substr(0, size)), HasSubstr("cut short")) << size;
  }
  constexpr size_t gzip_header_bytes = 10;  // It says nothing of the content.
  for (size_t at = gzip_header_bytes; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_NE(refusal_of(damaged), "accepted") << at;
  }
  EXPECT_THAT(refusal_of(file + "x"), HasSubstr("other bytes follow"));
}

TEST(Archive, NamesWhatIsWrongWithAFile) {
  const auto packed = [](const std::string& tar) { return Compressor().add(tar, true); };
  EXPECT_THAT(refusal_of(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("job {}"), HasSubstr("no gzip archive"));
  EXPECT_THAT(refusal_of(packed("text")), HasSubstr("no whole tar"));
  EXPECT_THAT(refusal_of(packed(tar_member("photo", "x") + tar_end())), HasSubstr("some other archive"));
  EXPECT_THAT(refusal_of(file_of(contents_of(1, {.format = format_version + 1}))),
              HasSubstr("upgrade first"));

  const std::string tar = *decompress(file_of(contents_of(1)), max_unpacked_bytes);
  EXPECT_THAT(refusal_of(packed(replace_all(tar, "things", "thongs"))),
              HasSubstr("state.bin does not match"));
  EXPECT_THAT(refusal_of(packed(replace_all(tar, "Index", "Undex"))), HasSubstr("meta.json does not match"));
  EXPECT_EQ(decompress(packed(tar), 100).error().kind, ErrorKind::too_large);

  const std::string meta = R"({"Version":1,"ID":"2-9-1","Index":9,"Term":2})";
  std::string sums;
  for (const char byte : sha256_of(meta)) {
    sums += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  const std::string nomads = tar_member("meta.json", meta) + tar_member("SHA256SUMS", sums + "  meta.json\n");
  EXPECT_THAT(refusal_of(packed(nomads + tar_end())), HasSubstr("made by Nomad"));
}

TEST(Shelf, KeepsItsNewestAndTouchesNothingElse) {
  const testing::ScratchDirectory scratch;
  const Shelf shelf(scratch / "kept", "s1", 2);
  EXPECT_EQ(shelf.latest(), std::nullopt);
  const auto take = [&](Duration after) {
    ASSERT_TRUE(shelf.add(contents_of(1, {.created = eight_o_clock + after})).ok());
    ASSERT_TRUE(shelf.prune(eight_o_clock + after).ok());
  };
  const auto names = [&] {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(scratch / "kept")) {
      found.insert(entry.path().filename());
    }
    return found;
  };
  take(0h);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(scratch / "kept/berth-s1-20270115T080000Z.snap").permissions(),
            perms::owner_read | perms::owner_write);
  for (const char* name : {"berth-s1-20200101T000000Z.snap.draft-abcdef",
                           "berth-s1-20200101T000000Z.snap.keep", "berth-s1-b-20200101T000000Z.snap"}) {
    scratch.write(std::string("kept/") + name, "x");
  }
  take(1h);
  take(2h);
  EXPECT_THAT(names(), ElementsAre("berth-s1-20200101T000000Z.snap.keep", "berth-s1-20270115T090000Z.snap",
                                   "berth-s1-20270115T100000Z.snap", "berth-s1-b-20200101T000000Z.snap"));
  EXPECT_EQ(shelf.latest(), eight_o_clock + 2h);

  take(-1h);  // The clock was set back.
  EXPECT_TRUE(names().contains("berth-s1-20270115T070000Z.snap"));
  EXPECT_FALSE(names().contains("berth-s1-20270115T090000Z.snap"));
}

TEST(Shelf, SaysWhyItCannotWrite) {
  const testing::ScratchDirectory scratch;
  scratch.write("file", "x");
  EXPECT_THAT(Shelf(scratch / "file/kept", "s1", 2).add(contents_of(1)).error().message,
              HasSubstr("not a directory"));
}

}  // namespace
}  // namespace berth::snapshot
