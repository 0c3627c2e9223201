#include "replication/chunks.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.hpp"
#include "replication/upkeep.hpp"

namespace berth::replication {
namespace {

using ::testing::HasSubstr;
using Row = std::tuple<std::string, std::string, std::optional<std::string>>;

Chunks pack_rows(const std::vector<Row>& rows, int format = 2) {
  std::vector<StorageWrite> writes;
  for (const auto& [table, key, value] : rows) {
    writes.push_back({table, key});
    if (value) writes.back().value = [text = *value] { return text; };
  }
  Packer packer(std::move(writes), format);
  Chunks chunks;
  while (!packer.is_finished()) {
    chunks.push_back(*packer.next());
  }
  return chunks;
}

Result<std::vector<Row>> unpack_rows(const Chunks& chunks) {
  std::vector<Row> rows;
  const Status read = unpack(chunks, 2)([&](const StoredWrite& write) {
    rows.emplace_back(write.table, write.key, write.value);
    return Status();
  });
  if (!read) return read.error();
  return rows;
}

std::string noise(size_t bytes) {
  SeededRandom random(1);
  std::string text(bytes, '\0');
  std::ranges::generate(text, [&] { return static_cast<char>(random.next()); });
  return text;
}

TEST(Chunks, KeepAnyBytesAndTellEmptyFromDeleted) {
  const std::vector<Row> rows = {{"t", std::string("a\0b", 3), ""}, {"t", "", std::nullopt}, {"u", "k", "v"}};
  EXPECT_EQ(*unpack_rows(pack_rows(rows)), rows);
  EXPECT_TRUE(unpack_rows(pack_rows({}))->empty());
}

TEST(Chunks, ARecordMayBeLargerThanARequest) {
  const std::vector<Row> rows = {
      {"t", "small", "v"}, {"t", "large", noise(3 * chunk_bytes)}, {"t", "last", "v"}};
  const Chunks chunks = pack_rows(rows);
  ASSERT_EQ(chunks.size(), 4U);
  EXPECT_LT(chunks[1].size(), chunk_bytes * 5 / 4);
  EXPECT_EQ(*unpack_rows(chunks), rows);
  EXPECT_THAT(unpack_rows({chunks.begin(), chunks.end() - 1}).error().message, HasSubstr("missing"));
}

TEST(Chunks, DamageAndLaterFormatsAreRefused) {
  Chunks chunks = pack_rows({{"t", "k", noise(100)}});
  chunks[0][60] ^= 1;
  EXPECT_THAT(unpack_rows(chunks).error().message, HasSubstr("damaged"));
  EXPECT_THAT(unpack_rows(pack_rows({}, 3)).error().message, HasSubstr("upgrade this server"));
}

TEST(Upkeep, DefragmentsWhatIsMostlyWasteButNoLargeLeader) {
  const auto status = [](int64_t file_mib, int64_t used_mib, bool leads = false, bool is_full = false) {
    return MemberStatus{1, leads ? 1U : 2U, false, 0, file_mib << 20, used_mib << 20, is_full};
  };
  EXPECT_FALSE(should_defragment(status(30, 1)));
  EXPECT_FALSE(should_defragment(status(1000, 600)));
  EXPECT_TRUE(should_defragment(status(1000, 400)));
  EXPECT_FALSE(should_defragment(status(1000, 400, true)));
  EXPECT_TRUE(should_defragment(status(1000, 10, true)));
  EXPECT_TRUE(should_defragment(status(1000, 600, true, true)));
}

}  // namespace
}  // namespace berth::replication
